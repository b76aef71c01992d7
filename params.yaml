# Edit this file and run `dvc repro`: only what the edit affects runs again.
# docs/settings.md has every setting. Numbers may be written 0.03, 1e-3 or 8/255.

# The profile that `aerobust profile` last wrote here.
profile: default

# auto (CUDA when present), cpu or cuda.
device: auto

# More machines; see docs/scale.md. Any network's `processes` makes its training data-parallel.
#   address           of a Ray cluster, as HOST:PORT, to render, ingest, synthesize and attack on
#   machines          how many share those processes, and the HOST:PORT of their `rendezvous`
cluster: {address: null, machines: 1, rendezvous: null}

# Each seed repeats the study with its own split, training and attacks; the report averages them.
seeds: [0]

# Side of the square images that models and attacks see.
image_px: 64

# Built-in data sets, each written to data/generate/NAME.zip.
#   kind              optical or sar
#   images_per_class  how many to draw
generate:
  optical: {kind: optical, images_per_class: 150}
  sar: {kind: sar, images_per_class: 200}

# Archives to fetch, each to data/download/NAME.
#   url, sha256       where it is, and the digest that it must have
download: {}

# The data sets for the classifiers. Add yours as `NAME: {path: ../photos}`; {} skips this lane.
#   path              class folders, in a folder or a zip or tar archive
#   fit               auto, resize or crop: how images become square
#   group             a regular expression; images whose paths give the same match stay in one split
#   orientation       auto, any or fixed: whether training may mirror and turn images
#   skip_unreadable   true to leave damaged files out, and count them
ingest:
  optical: {path: data/generate/optical.zip}
  sar: {path: data/generate/sar.zip}

# Shares of each class, or of the airports or videos, where a source has no split of its own.
#   test              for the report alone
#   validation        for fitting the detectors and their thresholds
split: {test: 0.2, validation: 0.1}

# The classifiers.
#   architecture      any timm name, or torchvision/NAME
#   pretrained        true downloads its weights; false starts from random ones
#   epochs, lr        passes over the training images, and AdamW's peak rate
#   batch_size        images in a step
#   input_px          the size that the network sees, if not image_px
train:
  resnet18: {architecture: resnet18.a1_in1k, pretrained: true, epochs: 3, lr: 2e-3}
  vit_tiny: {architecture: vit_tiny_patch16_224.augreg_in21k_ft_in1k, pretrained: true, epochs: 4, lr: 3e-4}

# The models that each attack is aimed at.
victims: [resnet18, vit_tiny]

# The ensemble's members and their weights, which need not add up to 1.
ensemble: {resnet18: 1, vit_tiny: 1}

# Attacks, whose examples are stored as 8-bit images.
#   method            fgsm, bim, pgd, apgd, cw, deepfool, square, hopskipjump, or an ART class
#   norm, eps         linf or l2, and the budget, where white is 1
#   steps             iterations; for square, queries
#   queries           for hopskipjump, the most model calls an image
#   test_images       how many test images to attack
#   fit_images        how many validation images to attack, to fit the detectors on
attack:
  fgsm: {method: fgsm, eps: 4/255, test_images: 64, fit_images: 96}
  bim: {method: bim, eps: 4/255, steps: 10, test_images: 64, fit_images: 64}
  deepfool: {method: deepfool, test_images: 32, fit_images: 48}
  square: {method: square, eps: 8/255, steps: 60, test_images: 32, fit_images: 0}

# PGD against each victim, shown to all the models.
#   radii             L-inf budgets
#   steps             iterations at each
#   test_images       how many images to attack
transfer: {radii: [4/255, 8/255], steps: 10, test_images: 32}

# PGD aimed at each defense itself, with the settings that transfer has.
adaptive: {radii: [4/255, 8/255], steps: 10, test_images: 24}

# Defenses that are trained, each from the classifiers that it names.
#   method            pgd_at or trades; or gal or dverge, for two or more members
#   eps, steps        of the attack inside training
#   epochs, lr        as for train
defend:
  pgd_at: {method: pgd_at, members: [resnet18], eps: 4/255, steps: 2, epochs: 3, lr: 2e-3}

# More ensembles, of classifiers and of those defenses, as in `both: {members: [pgd_at, vit_tiny]}`.
#   weights           equal, or learned on validation images
combine: {}

# The tests for every defense: the worst case over APGD and Square at `eps`, and a patch.
#   steps, rivals     APGD's iterations, and how many classes its targeted runs try
#   queries           Square's
#   patch_area        the share of an image that the patch covers
assess: {eps: 4/255, steps: 20, rivals: 2, queries: 100, test_images: 24, patch_area: 0.05, patch_steps: 20}

# The detectors of adversarial images.
#   models            whose hidden layers they read
#   layers            how many layers of each
#   neighbours        LID's k
#   reference_images  how many clean training images they compare with
detect: {models: [resnet18, vit_tiny], layers: 5, neighbours: 20, reference_images: 300}

# Orthogonal PGD against the ensemble and each detector together, at assess's budget.
#   clean_images      how many set the threshold of 5% false alarms
evade: {steps: 6, test_images: 12, clean_images: 60}

# Runway databases, each written to data/airports/NAME.json.
#   fictional, seed   how many airports to invent
#   corners           or your own: {AIRPORT/RUNWAY: four [latitude, longitude, metres]}
airports:
  fictional: {fictional: 40, seed: 0}
  banked: {fictional: 100, seed: 1}

# Camera poses on the approach to runways.
#   runways           a file: one from above, LARD's JSON, OurAirports' CSV or an apt.dat
#   airports          which of its airports, as [LFBO, KATL/09R]; all by default
#   per_runway        how many poses to sample inside `cone`
#   cone              ranges; by default LARD's, {distance_nm: [0.08, 3], roll_deg: [-10, 10], ...}
#   approach          in place of per_runway, a smooth flight: {fps: 30, crosswind_kt: 15, ...}
#   camera            size, a field of view or a calibration, and the mounting
#   earth             wgs84, or sphere for Earth Studio
scenario:
  cone:
    runways: data/airports/fictional.json
    per_runway: 18
    camera: {width: 640, height: 384, fov_horizontal_deg: [30, 90]}
  banked:
    runways: data/airports/banked.json
    per_runway: 8
    cone: {distance_nm: [0.06, 2], roll_deg: [-35, 35]}
    camera: {width: 640, height: 384, fov_horizontal_deg: [22, 40]}

# The renderer's built-in ground cover, written to data/ground.
#   variants          how many tiles of each kind
ground: {variants: 2}

# Ground cover from your aerial photographs, each written to data/drape/NAME.
#   path              a folder or an archive of them
drape: {}

# Rendered runway frames.
#   scenario          a name from above
#   ground            data/ground or data/drape/NAME
#   light, weather    the odds of each condition; join kinds of weather with +
#   strength          the range of the weather's strength, from 0 to 1
#   cockpit           the share of frames with a nose or windscreen frame in view
#   camera_effects    from 0, a perfect camera, to 1
render:
  rendered:
    scenario: cone
    ground: data/ground
    light: {day: 8, dusk: 1, night: 1}
    weather: {clear: 14, fog: 1, haze: 1, smoke: 1, rain: 1, snow: 1, fog+rain: 1}
    strength: [0.1, 1]
    cockpit: 0.5
    camera_effects: 1
  banked: {scenario: banked, ground: data/ground, split: train}

# Your labelled runway frames: LARD, COCO, LabelMe, Pascal VOC or YOLO.
#   path              a folder or an archive with the labels and the pictures
#   classes           their class names to ours, as in {entrance: marker}
footage: {}

# Your frames or video with poses, from Earth Studio or a simulator; labelled by projection.
#   path              a folder or an archive with the pose log or scenario, and the pictures
#   runways           a file of runways, as for a scenario
#   camera            the simulator's, as in {fov_horizontal_deg: 60}
flights: {}

# The runway detector: YOLOv8.
#   size              yolov8n, s, m, l or x
#   timm              a pretrained backbone in place of its own
#   weights           or a .pt file of ultralytics to start from, with `trusted: true`
backbone: {size: yolov8n, timm: mobilenetv4_conv_small.e2400_r224_in1k}

# Training it on the synthetic frames. Each network from here on takes steps, lr and batch_size.
detector: {steps: 400, lr: 2.5e-3, batch_size: 24}

# Training it further with your real frames, if there are any. `aerobust predict` uses the result.
#   real_share        of each batch
mix: {steps: 400, lr: 1.5e-3, batch_size: 24, real_share: 0.5}

# RuSTaN turns each frame level, the refiner places corners, and the reader reads the number.
rustan: {steps: 600, lr: 4e-3, batch_size: 30}
refiner: {steps: 400, lr: 4e-3, batch_size: 48}
reader: {steps: 200, lr: 4e-3, batch_size: 48}

# Baselines for RuSTaN: a plain STN, and the detector trained further on turned frames.
stn: {steps: 30, lr: 1e-3, batch_size: 12}
rotated: {steps: 20, lr: 1e-3, batch_size: 24, roll_deg: 30}

# Rendered frames at unseen airports, to calibrate the chain and test it.
#   cone_frames       poses over the whole cone, for position and alerts
#   sweep_frames      poses inside 0.5 NM, each rendered at every one of angles_deg
#   flights           whole approaches, for smoothing
#   camera            as for a scenario; light and weather are as for render
trials:
  airports: 30
  cone_frames: 40
  sweep_frames: 14
  angles_deg: [0, 5, 15]
  flights: 1
  camera: {width: 640, height: 384, fov_horizontal_deg: 30}

# When to raise an alert, in degrees.
alerts: {lateral_deg: 2, glide_deg: 3, glide_tolerance_deg: 0.5, bank_deg: 7}

# The detector, trained further on windows under PGD.
hardened: {steps: 20, lr: 5e-4, batch_size: 16, eps: 4/255, attack_steps: 2}

# Attacks on the detector, before and after that: PGD on `frames`, and a ground patch on `flights`.
sabotage: {eps: 4/255, steps: 5, frames: 6, flights: 0, patch_steps: 40}

# The most test frames of each source that the chain is run on.
lard: {test_frames: 40}

# `mix` again with only some real frames, as in `few: {real_frames: 50, steps: 200}`.
curve: {}

# Faster R-CNN under each training strategy: real, synth, mix, sampler or care.
#   night             whether half of the synthetic frames are at night
sim2real:
  real: {strategy: real}
  care: {strategy: care, night: true}

# What all strategies share: their frames, their start, and their training.
#   stand_in_frames   of a second rendering style, used when there is no real footage
domains: {synthetic_per_real: 10, stand_in_frames: 160, test_frames: 40}
warm: {backbone: mobilenetv4_conv_small.e2400_r224_in1k, steps: 40, lr: 2e-3, batch_size: 16}
rcnn: {steps: 120, lr: 1e-3, batch_size: 16, window_px: [96, 64], care_weight: 0.1}

# Rendered frames with weather, each beside its clear twin.
#   train_frames      0 switches off all from here to `realism`, unless `flown` has entries
#   flown             pairs from a simulator: [{clear: A, degraded: B, weather: fog, strength: heavy}]
pairs: {train_frames: 500, test_frames: 10}

# What climatic diffusion starts from.
#   text_encoder      a hub name or a folder; the networks then train from scratch
#   stable_diffusion  or Stable Diffusion 1.5, whose ControlNet alone is trained
foundation: {text_encoder: sentence-transformers/all-MiniLM-L6-v2}

# The weather to synthesize: one or two of fog, haze, smoke, rain and snow in each.
prompts:
  - An aircraft is landing in light fog
  - An aircraft is landing in moderate fog
  - An aircraft is landing in heavy fog
  - An aircraft is landing in light haze
  - An aircraft is landing in heavy haze
  - An aircraft is landing in light smoke
  - An aircraft is landing in heavy smoke
  - An aircraft is landing in light rain
  - An aircraft is landing in heavy rain
  - An aircraft is landing in light snow
  - An aircraft is landing in heavy snow
  - An aircraft is landing in heavy fog and light rain
  - An aircraft is landing in moderate fog and heavy snow

diffusion: {steps: 170, lr: 4e-3, batch_size: 16}

# Putting the prompts' weather on clear frames, yours included; written to data/synthesis.
#   frames            how many rendered ones; real_frames, how many of yours in each split
#   depth_model       a transformers depth model, for frames without depth
synthesis: {frames: 130, real_frames: 130}

# The generator that clears the weather, in the chain.
#   synthesized_share of each batch; the rest is rendered weather, and clear frames
#   diffusion_loss    whether it also sees the diffusion network's noise prediction
distil: {outline_steps: 300, steps: 70, lr: 3e-3, batch_size: 6}

# `distil` again with these changes, as in `without_loss: {diffusion_loss: false}`.
ablation: {}

# The baseline that restores nothing: the detector, trained further on the same weather.
weathered: {steps: 20, lr: 5e-4, batch_size: 24}

# The ControlNet, trained further under the diffusion-distillation loss.
finetune: {steps: 8, lr: 2e-4, batch_size: 4}

# Baselines for synthesis, as in `cyclegan: {method: cyclegan, steps: 2000}`; or pix2pix.
translator: {}

# What judges synthesized weather: a classifier of its kind, and the features for FID, KID and IS.
judges: {steps: 120, lr: 4e-3, batch_size: 16, features: inception_v3.tv_in1k}
realism: {frames: 26}

# The chain and the guarded classifier as ONNX, for `aerobust export`.
#   precisions        any of float32, bfloat16 and int8; each is checked on `frames` of each kind
#   tolerance         the most accuracy or AP that one may lose and still be offered
#   classifier        ensemble, or a name under defend or combine
bundle: {precisions: [float32], tolerance: 0.01, frames: 8, classifier: ensemble}

# Models that you trained elsewhere; docs/own-models.md has an example of each kind.
#   path              the weights, or a .pt file of ultralytics, or an ONNX file
#   test              for a classifier, class folders to test it on
own_classifier: {}
own_detector: {}

# What `aerobust gate` holds the results to, as in
# `robust: {study: direct, attack: worst, model: pgd_at, metric: accuracy, at_least: 0.6}`.
gates: {}
