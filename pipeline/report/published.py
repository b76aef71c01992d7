"""Figures of the UAV paper (Lu et al., 2023), shown beside ours for the data sets it used."""

from pipeline.report.dataset import Dataset

# Its Table 2: accuracy in percent on UCM, AID, MSTAR and FUSAR-Ship.
DATASETS = ["ucm", "aid", "mstar", "fusar"]
ACCURACY = {
    "resnet18": (96.19, 95.65, 94.80, 81.40),
    "resnet50": (96.67, 96.05, 97.73, 80.95),
    "resnet101": (92.38, 97.90, 93.32, 77.91),
    "vit_base_patch16_224": (94.80, 92.70, 88.21, 79.76),
    "vit_base_patch32_224": (91.80, 91.20, 82.64, 76.19),
    "vit_large_patch16_224": (87.38, 93.34, 88.08, 78.57),
}
# Its Tables 4 to 6: the ensemble detector in percent, on the first three of those.
DETECTION = {
    "auroc": {
        "fgsm": (94.15, 95.93, 86.91),
        "bim": (94.10, 95.10, 87.04),
        "deepfool": (82.29, 81.08, 77.37),
        "cw": (85.18, 84.15, 78.59),
    },
    "aupr": {
        "fgsm": (93.26, 95.73, 82.43),
        "bim": (91.35, 93.37, 86.57),
        "deepfool": (75.73, 74.05, 72.13),
        "cw": (80.26, 80.40, 75.67),
    },
}


def _for_dataset(dataset: Dataset, figures: tuple[float, ...]) -> float | None:
    percent = dict(zip(DATASETS, figures, strict=False)).get(dataset.name.lower())
    return None if percent is None or dataset.facts["built_in"] else percent / 100


def accuracy(dataset: Dataset, model: str) -> float | None:
    architecture = dataset.params["train"].get(model, {}).get("architecture", "")
    return _for_dataset(dataset, ACCURACY.get(architecture.split("/")[-1].split(".")[0], ()))


def detection(dataset: Dataset, metric: str, attack: str) -> float | None:
    method = dataset.params["attack"][attack]["method"]
    return _for_dataset(dataset, DETECTION.get(metric, {}).get(method, ()))
