# The published figures. Add real data under `ingest`; without it, the built-in sets stand in.
profile: standard
image_px: 128
train:
  resnet18: {architecture: resnet18.a1_in1k, pretrained: true, epochs: 15, lr: 2e-3}
  vit_tiny: {architecture: vit_tiny_patch16_224.augreg_in21k_ft_in1k, pretrained: true, epochs: 12, lr: 3e-4}
  dinov2_small: {architecture: vit_small_patch14_dinov2.lvd142m, pretrained: true, epochs: 5, lr: 4e-5, input_px: 126}
ensemble: {resnet18: 1, vit_tiny: 1, dinov2_small: 1}
attack:
  fgsm: {method: fgsm, eps: 4/255, test_images: 210, fit_images: 210}
  bim: {method: bim, eps: 4/255, steps: 25, test_images: 210, fit_images: 210}
  deepfool: {method: deepfool, test_images: 210, fit_images: 210}
  cw: {method: cw, steps: 20, test_images: 210, fit_images: 210}
  apgd: {method: apgd, eps: 4/255, steps: 20, test_images: 64, fit_images: 0}
  square: {method: square, eps: 8/255, steps: 400, test_images: 64, fit_images: 0}
  hopskipjump: {method: hopskipjump, queries: 400, test_images: 64, fit_images: 0}
transfer: {radii: [1/255, 2/255, 4/255, 8/255], steps: 10, test_images: 100}
adaptive: {radii: [1/255, 2/255, 4/255, 8/255], steps: 20, test_images: 100}
detect: {models: [resnet18, vit_tiny], layers: 5, neighbours: 20, reference_images: 1500}
airports:
  fictional: {fictional: 160, seed: 0}
scenario:
  cone:
    runways: data/airports/fictional.json
    per_runway: 50
    camera: {width: 640, height: 384, fov_horizontal_deg: [30, 90]}
ground: {variants: 4}
