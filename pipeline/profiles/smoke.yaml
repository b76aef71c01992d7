# Every stage, tiny, with nothing to download. Its figures mean nothing.
profile: smoke
image_px: 32
generate:
  optical: {kind: optical, images_per_class: 40}
  sar: {kind: sar, images_per_class: 40}
split: {test: 0.2, validation: 0.2}
train:
  cnn: {architecture: test_resnet, pretrained: false, epochs: 8, lr: 5e-3}
  vit: {architecture: test_vit, pretrained: false, epochs: 8, lr: 1e-3}
victims: [cnn, vit]
ensemble: {cnn: 1, vit: 1}
attack:
  bim: {method: bim, eps: 8/255, steps: 5, test_images: 32, fit_images: 48}
  deepfool: {method: deepfool, steps: 10, test_images: 32, fit_images: 48}
transfer: {radii: [2/255, 8/255], steps: 3, test_images: 32}
adaptive: {radii: [2/255, 8/255], steps: 3, test_images: 32}
detect: {models: [cnn, vit], layers: 3, neighbours: 10, reference_images: 100}
airports:
  fictional: {fictional: 5, seed: 0}
scenario:
  cone:
    runways: data/airports/fictional.json
    per_runway: 6
    camera: {width: 320, height: 192, fov_horizontal_deg: [30, 90]}
ground: {variants: 1}
render:
  rendered:
    scenario: cone
    ground: data/ground
    light: {day: 3, dusk: 1, night: 2}
    weather: {clear: 6, fog: 1, rain: 1, snow: 1}
backbone: {size: yolov8n}
detector: {steps: 6, batch_size: 8}
mix: {steps: 2, batch_size: 8}
rustan: {steps: 10, batch_size: 10}
refiner: {steps: 4, batch_size: 8}
reader: {steps: 4, batch_size: 8}
stn: {steps: 2, batch_size: 2}
rotated: {steps: 2, batch_size: 8}
trials:
  airports: 3
  cone_frames: 10
  sweep_frames: 3
  angles_deg: [0, 15]
  flights: 0
  camera: {width: 320, height: 192, fov_horizontal_deg: 30}
lard: {test_frames: 6}
curve:
  few: {real_frames: 2, steps: 1, batch_size: 8}
sim2real:
  real: {strategy: real}
  care: {strategy: care, night: true}
domains: {stand_in_frames: 4, test_frames: 4}
warm: {backbone: test_resnet, pretrained: false, steps: 1, batch_size: 2}
rcnn: {steps: 2, batch_size: 4}
