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
defend:
  hard: {method: trades, members: [cnn], eps: 8/255, steps: 1, epochs: 1}
combine:
  both: {members: [hard, vit], weights: learned}
assess: {eps: 8/255, steps: 4, rivals: 1, queries: 5, test_images: 16, patch_steps: 2}
evade: {steps: 2, test_images: 8}
hardened: {steps: 1, batch_size: 4, attack_steps: 1}
sabotage: {steps: 1, frames: 1, flights: 0, patch_steps: 1}
pairs: {train_frames: 20, test_frames: 6, camera: {width: 320, height: 192, fov_horizontal_deg: 30}}
foundation: {text_encoder: untrained}
diffusion: {steps: 2, batch_size: 4}
synthesis: {frames: 4, real_frames: 2}
distil: {outline_steps: 2, steps: 2, batch_size: 2}
ablation:
  without_loss: {diffusion_loss: false}
weathered: {steps: 1, batch_size: 8}
finetune: {steps: 1, batch_size: 2}
translator:
  cyclegan: {method: cyclegan, steps: 1, batch_size: 2}
judges: {steps: 2, batch_size: 4, features: test_resnet, pretrained: false}
realism: {frames: 4}
bundle: {precisions: [float32], tolerance: 1, frames: 3, classifier: ensemble}
