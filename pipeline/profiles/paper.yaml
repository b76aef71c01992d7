# The papers' models, budgets and sizes, for a GPU. Add their data sets under `ingest`.
profile: paper
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
image_px: 224
train:
  resnet18: {architecture: resnet18.a1_in1k, pretrained: true, epochs: 100, lr: 1e-3}
  resnet50: {architecture: resnet50.a1_in1k, pretrained: true, epochs: 100, lr: 1e-3}
  resnet101: {architecture: resnet101.a1_in1k, pretrained: true, epochs: 100, lr: 1e-3}
  vit_b16: {architecture: vit_base_patch16_224.augreg2_in21k_ft_in1k, pretrained: true, epochs: 100, lr: 5e-5}
  vit_b32: {architecture: vit_base_patch32_224.augreg_in21k_ft_in1k, pretrained: true, epochs: 100, lr: 5e-5}
  vit_l16: {architecture: vit_large_patch16_224.augreg_in21k_ft_in1k, pretrained: true, epochs: 100, lr: 2e-5}
  densenet121: {architecture: densenet121.tv_in1k, pretrained: true, epochs: 100, lr: 3e-4}
  densenet201: {architecture: densenet201.tv_in1k, pretrained: true, epochs: 100, lr: 3e-4}
  mobilenet_v2: {architecture: mobilenetv2_100.ra_in1k, pretrained: true, epochs: 100, lr: 1e-3}
  shufflenet_v2: {architecture: torchvision/shufflenet_v2_x1_0, pretrained: true, epochs: 100, lr: 1e-3}
victims: [resnet18, vit_b16]
ensemble: {resnet18: 1, resnet50: 1, resnet101: 1, vit_b16: 1, vit_b32: 1, vit_l16: 1}
attack:
  fgsm: {method: fgsm, norm: l2, eps: 0.25, test_images: 2500, fit_images: 1000}
  bim: {method: bim, norm: l2, eps: 0.125, steps: 25, test_images: 2500, fit_images: 1000}
  deepfool: {method: deepfool, steps: 50, test_images: 2500, fit_images: 1000}
  cw: {method: cw, steps: 20, test_images: 2500, fit_images: 1000}
  square: {method: square, norm: l2, eps: 0.3, steps: 50, test_images: 2500, fit_images: 0}
  hopskipjump: {method: hopskipjump, steps: 50, test_images: 2500, fit_images: 0}
transfer: {radii: [1/255, 2/255, 4/255, 8/255, 16/255], steps: 25, test_images: 2500}
adaptive: {radii: [1/255, 2/255, 4/255, 8/255, 16/255], steps: 100, test_images: 2500}
detect: {models: [resnet18, vit_b16], layers: 5, neighbours: 20, reference_images: 5000}
airports:
  fictional: {fictional: 56, seed: 0}
  unseen: {fictional: 1, seed: 1}
scenario:
  # LARD's camera, and about as many frames and airports as it has.
  cone:
    runways: data/airports/fictional.json
    per_runway: 200
    camera: {width: 2448, height: 2048, fov_vertical_deg: 33.507}
  # AIRLAD's approach: 6,340 frames from 3 NM.
  airlad:
    runways: data/airports/unseen.json
    approach: {start_nm: 3, glide_deg: 3, fps: 30, speed_kt: 51.1}
    camera: {width: 1280, height: 720, fov_horizontal_deg: 30}
ground: {variants: 4}
render:
  rendered:
    scenario: cone
    ground: data/ground
    light: {day: 8, dusk: 1, night: 1}
    weather: {clear: 14, fog: 1, haze: 1, smoke: 1, rain: 1, snow: 1, fog+rain: 1}
  airlad_rain: {scenario: airlad, ground: data/ground, weather: {rain: 1}, strength: [0.6, 0.6], cockpit: 0, split: test}
  airlad_fog: {scenario: airlad, ground: data/ground, weather: {fog: 1}, strength: [0.6, 0.6], cockpit: 0, split: test}
  airlad_snow: {scenario: airlad, ground: data/ground, weather: {snow: 1}, strength: [0.6, 0.6], cockpit: 0, split: test}
backbone: {size: yolov8n, weights: yolov8n.pt, trusted: true}
detector: {steps: 100000, lr: 2e-3, batch_size: 64}
mix: {steps: 10000, lr: 1e-3, batch_size: 64, real_share: 0.5}
rustan: {steps: 50000, lr: 4e-3, batch_size: 60}
refiner: {steps: 40000, lr: 4e-3, batch_size: 96}
reader: {steps: 10000, lr: 4e-3, batch_size: 96}
stn: {steps: 20000, lr: 1e-3, batch_size: 32}
rotated: {steps: 50000, lr: 2e-3, batch_size: 64, roll_deg: 30}
trials:
  airports: 200
  cone_frames: 2000
  sweep_frames: 600
  angles_deg: [0, 3, 5, 10, 15, 30]
  flights: 20
  camera: {width: 1280, height: 720, fov_horizontal_deg: 30}
lard: {test_frames: 10000}
curve:
  few: {real_frames: 50, steps: 1000, lr: 1e-3}
  more: {real_frames: 200, steps: 3000, lr: 1e-3}
sim2real:
  real: {strategy: real}
  synth: {strategy: synth, night: true}
  mix: {strategy: mix, night: true}
  sampler: {strategy: sampler, night: true}
  care: {strategy: care, night: true}
  synth_by_day: {strategy: synth}
  mix_by_day: {strategy: mix}
  sampler_by_day: {strategy: sampler}
  care_by_day: {strategy: care}
domains: {synthetic_per_real: 10, stand_in_frames: 1000, test_frames: 200}
warm: {backbone: fasterrcnn_resnet50_fpn, steps: 0}
rcnn: {steps: 10000, optimizer: sgd, lr: 0.002, batch_size: 8, whole_frames: true, window_px: [1344, 800]}
defend:
  pgd_at: {method: pgd_at, members: [resnet18], steps: 10, epochs: 100}
  pgd_at_vit: {method: pgd_at, members: [vit_b16], steps: 10, epochs: 100, lr: 5e-5}
  trades: {method: trades, members: [resnet18], steps: 10, epochs: 100}
  trades_vit: {method: trades, members: [vit_b16], steps: 10, epochs: 100, lr: 5e-5}
  gal: {method: gal, members: [resnet18, resnet18, resnet18], epochs: 100, lr: 1e-3}
  gal_vit: {method: gal, members: [vit_b16, vit_b16, vit_b16], epochs: 30, lr: 5e-5}
  dverge: {method: dverge, members: [resnet18, resnet18, resnet18], eps: 0.07, steps: 10, epochs: 100}
combine:
  learned: {members: [resnet18, resnet50, resnet101, vit_b16, vit_b32, vit_l16], weights: learned}
  edge: {members: [mobilenet_v2, shufflenet_v2]}
  robust: {members: [pgd_at, pgd_at_vit, trades, trades_vit]}
assess: {eps: 4/255, steps: 100, rivals: 9, queries: 5000, test_images: 2500, patch_area: 0.05, patch_steps: 2000}
evade: {steps: 1000, test_images: 500}
hardened: {steps: 30000, lr: 1.5e-3, batch_size: 64, eps: 4/255, attack_steps: 5}
sabotage: {eps: 4/255, steps: 50, frames: 500, flights: 20, patch_steps: 2000}
pairs: {train_frames: 60000, test_frames: 1000, camera: {width: 1280, height: 720, fov_horizontal_deg: 30}}
foundation: {stable_diffusion: stable-diffusion-v1-5/stable-diffusion-v1-5}
diffusion: {steps: 50000, optimizer: adamw, lr: 1e-5, batch_size: 8}
synthesis: {frames: 19500, real_frames: 6500}
distil: {outline_steps: 50000, steps: 100000, lr: 2e-3, batch_size: 16}
ablation:
  without_loss: {diffusion_loss: false}
  rendered_only: {synthesized_share: 0}
weathered: {steps: 20000, lr: 1e-3, batch_size: 64}
finetune: {steps: 5000, optimizer: adamw, lr: 1e-5, batch_size: 4}
translator:
  pix2pix: {method: pix2pix, steps: 50000, batch_size: 16}
  cyclegan: {method: cyclegan, steps: 50000, batch_size: 8}
judges: {steps: 10000, lr: 4e-3, batch_size: 48, features: inception_v3.tv_in1k}
realism: {frames: 1000}
bundle: {precisions: [float32, bfloat16, int8], tolerance: 0.01, frames: 600, classifier: edge}
