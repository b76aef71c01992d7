# Edit this file and run `dvc repro`: only what the edit affects runs again.
# docs/settings.md has every setting. Numbers may be written 0.03, 1e-3 or 8/255.

# The profile that `aerobust profile` last wrote here.
profile: default

# auto (CUDA when present), cpu or cuda.
device: auto

# Each seed repeats the study with its own split, training and attacks; the report averages them.
seeds: [0]

# Side of the square images that models and attacks see.
image_px: 64

# Built-in data sets, each written to data/generate/NAME.zip.
#   kind              optical or sar
#   images_per_class  how many to draw
generate:
  optical: {kind: optical, images_per_class: 200}
  sar: {kind: sar, images_per_class: 250}

# Archives to fetch, each to data/download/NAME.
#   url, sha256       where it is, and the digest that it must have
download: {}

# The data sets to study. Add yours as `NAME: {path: ../photos}`.
#   path              class folders, in a folder or a zip or tar archive
#   fit               auto, resize or crop: how images become square
#   group             a regular expression; images whose paths give the same match stay in one split
#   orientation       auto, any or fixed: whether training may mirror and turn images
#   skip_unreadable   true to leave damaged files out, and count them
ingest:
  optical: {path: data/generate/optical.zip}
  sar: {path: data/generate/sar.zip}

# Shares of each class, where a source has no split of its own.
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
  resnet18: {architecture: resnet18.a1_in1k, pretrained: true, epochs: 4, lr: 2e-3}
  vit_tiny: {architecture: vit_tiny_patch16_224.augreg_in21k_ft_in1k, pretrained: true, epochs: 6, lr: 3e-4}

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
  fgsm: {method: fgsm, eps: 4/255, test_images: 100, fit_images: 100}
  bim: {method: bim, eps: 4/255, steps: 10, test_images: 100, fit_images: 100}
  deepfool: {method: deepfool, test_images: 100, fit_images: 100}
  square: {method: square, eps: 8/255, steps: 100, test_images: 50, fit_images: 0}

# PGD against each victim, shown to all the models.
#   radii             L-inf budgets
#   steps             iterations at each
#   test_images       how many images to attack
transfer: {radii: [1/255, 2/255, 4/255, 8/255], steps: 10, test_images: 64}

# PGD against the ensemble itself, with the settings that transfer has.
adaptive: {radii: [1/255, 2/255, 4/255, 8/255], steps: 10, test_images: 64}

# The detectors of adversarial images.
#   models            whose hidden layers they read
#   layers            how many layers of each
#   neighbours        LID's k
#   reference_images  how many clean training images they compare with
detect: {models: [resnet18, vit_tiny], layers: 5, neighbours: 20, reference_images: 600}
