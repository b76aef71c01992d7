# The published figures. Add real data under `ingest`; without it, the built-in sets stand in.
profile: standard
image_px: 128
train:
  resnet18: {architecture: resnet18.a1_in1k, pretrained: true, epochs: 15, lr: 2e-3}
  vit_tiny: {architecture: vit_tiny_patch16_224.augreg_in21k_ft_in1k, pretrained: true, epochs: 12, lr: 3e-4}
  dinov2_small: {architecture: vit_small_patch14_dinov2.lvd142m, pretrained: true, epochs: 5, lr: 4e-5, input_px: 126}
  mobilenet: {architecture: mobilenetv4_conv_small.e2400_r224_in1k, pretrained: true, epochs: 15, lr: 1e-3}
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
  banked: {fictional: 300, seed: 1}
  wide: {fictional: 500, seed: 2}
scenario:
  cone:
    runways: data/airports/fictional.json
    per_runway: 20
    camera: {width: 640, height: 384, fov_horizontal_deg: [30, 90]}
  banked:
    runways: data/airports/banked.json
    per_runway: 14
    cone: {distance_nm: [0.06, 2], roll_deg: [-35, 35]}
    camera: {width: 640, height: 384, fov_horizontal_deg: [22, 40]}
  wide:
    runways: data/airports/wide.json
    per_runway: 8
    cone: {distance_nm: [0.02, 2.5], vertical_deg: [2, 7], lateral_deg: [-9, 9], crab_deg: [-20, 20], pitch_deg: [-14, 3]}
    camera: {width: 640, height: 384, fov_horizontal_deg: [45, 90]}
ground: {variants: 4}
render:
  rendered:
    scenario: cone
    ground: data/ground
    light: {day: 8, dusk: 1, night: 1}
    weather: {clear: 14, fog: 1, haze: 1, smoke: 1, rain: 1, snow: 1, fog+rain: 1}
  banked:
    scenario: banked
    ground: data/ground
    light: {day: 8, dusk: 1, night: 1}
    weather: {clear: 20, fog: 1, haze: 1, smoke: 1, rain: 1, snow: 1}
    split: train
  wide:
    scenario: wide
    ground: data/ground
    light: {day: 10, dusk: 1}
    weather: {clear: 8, haze: 2, fog: 1}
    min_visibility: 2
    split: train
detector: {steps: 7000, lr: 2.5e-3, batch_size: 32}
mix: {steps: 2000, lr: 1.5e-3, batch_size: 32, real_share: 0.5}
rustan: {steps: 8000, lr: 4e-3, batch_size: 30}
refiner: {steps: 8000, lr: 4e-3, batch_size: 48}
reader: {steps: 2500, lr: 4e-3, batch_size: 48}
stn: {steps: 800, lr: 1e-3, batch_size: 12}
rotated: {steps: 600, lr: 1e-3, batch_size: 32, roll_deg: 30}
trials:
  airports: 100
  cone_frames: 600
  sweep_frames: 150
  angles_deg: [0, 3, 5, 10, 15, 30]
  flights: 4
  camera: {width: 640, height: 384, fov_horizontal_deg: 30}
lard: {test_frames: 500}
curve:
  few: {real_frames: 50, steps: 200, lr: 1e-3}
  more: {real_frames: 200, steps: 400, lr: 1e-3}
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
domains: {synthetic_per_real: 10, stand_in_frames: 1000, test_frames: 150}
warm: {backbone: mobilenetv4_conv_small.e2400_r224_in1k, steps: 200, lr: 2e-3, batch_size: 16}
rcnn: {steps: 500, lr: 2e-3, batch_size: 16, care_weight: 0.1}
pairs: {train_frames: 10000, test_frames: 200}
diffusion: {steps: 3000, lr: 3e-3, batch_size: 16}
synthesis: {frames: 2600, real_frames: 1300}
distil: {outline_steps: 3000, steps: 1400, lr: 3e-3, batch_size: 6}
ablation:
  without_loss: {diffusion_loss: false}
  rendered_only: {synthesized_share: 0}
weathered: {steps: 600, lr: 1e-3, batch_size: 32}
finetune: {steps: 200, lr: 2e-4, batch_size: 4}
translator:
  pix2pix: {method: pix2pix, steps: 600, batch_size: 6}
  cyclegan: {method: cyclegan, steps: 600, batch_size: 2}
judges: {steps: 1500, lr: 4e-3, batch_size: 24, features: inception_v3.tv_in1k}
realism: {frames: 195}
defend:
  pgd_at: {method: pgd_at, members: [resnet18], steps: 3, epochs: 20}
  pgd_at_vit: {method: pgd_at, members: [vit_tiny], steps: 3, epochs: 8, lr: 3e-4}
  trades: {method: trades, members: [resnet18], steps: 3, epochs: 10}
  trades_vit: {method: trades, members: [vit_tiny], steps: 3, epochs: 6, lr: 3e-4}
  gal: {method: gal, members: [resnet18, resnet18], epochs: 2, lr: 5e-4}
  gal_vit: {method: gal, members: [vit_tiny, vit_tiny], epochs: 2, lr: 1e-4}
  dverge: {method: dverge, members: [resnet18, vit_tiny], eps: 0.07, steps: 10, epochs: 3, lr: 3e-4}
combine:
  learned: {members: [resnet18, vit_tiny, dinov2_small], weights: learned}
  edge: {members: [mobilenet, vit_tiny]}
  robust: {members: [pgd_at, trades]}
assess: {eps: 4/255, steps: 60, rivals: 9, queries: 1000, test_images: 105, patch_area: 0.05, patch_steps: 100}
evade: {steps: 60, test_images: 64}
hardened: {steps: 1200, lr: 1.5e-3, batch_size: 32, eps: 4/255, attack_steps: 2}
sabotage: {eps: 4/255, steps: 10, frames: 100, flights: 3, patch_steps: 150}
bundle: {precisions: [float32, bfloat16, int8], tolerance: 0.01, frames: 100, classifier: edge}
