"""Checks all of params.yaml before any work, and records the libraries that results depend on."""

from importlib.metadata import version
from pathlib import Path

from pipeline.recognition.precision import choose_device
from pipeline.recognition.zoo import look_up
from pipeline.stages import attack, detect, download, generate, ingest, split, train, transfer
from pipeline.stages.workspace import TOP_LEVEL, output, params, run, section, settings
from pipeline.store.errors import InputError, about, warn
from pipeline.store.files import write_json
from pipeline.store.params import nearest, refuse_unknown
from pipeline.store.results import ENSEMBLE

LIBRARIES = [
    "adversarial-robustness-toolbox",
    "imagecodecs",
    "numpy",
    "pandas",
    "pillow",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "tifffile",
    "timm",
    "torch",
    "torchvision",
]


def check_params() -> None:
    refuse_unknown(params(), TOP_LEVEL, "")
    for key in TOP_LEVEL:
        section(key)
    choose_device(section("device"))
    if any(type(seed) is not int for seed in params()["seeds"]):
        raise InputError("seeds: write each as a plain whole number, since it names a folder")
    _check_sources()
    settings(split.Split, "split")
    _check_models()
    for name in section("attack"):
        for note in attack.plan(name).notes:
            warn(note)
    for key in ("transfer", "adaptive"):
        settings(transfer.Sweep, key)
    if not any(attack.plan(name).sample.fit_images for name in section("attack")):
        raise InputError("attack: give one attack some `fit_images`, to fit the detector on")


def _check_sources() -> None:
    for name in section("generate"):
        settings(generate.Generated, "generate", name)
    for name in section("download"):
        settings(download.Download, "download", name)
    made = [
        *map(generate.archive_path, section("generate")),
        *map(download.file_path, section("download")),
    ]
    for name in section("ingest"):
        path = settings(ingest.Source, "ingest", name).path
        is_stale_output = path.parent in (output("data", "generate"), output("data", "download"))
        if path not in made and (is_stale_output or not path.exists()):
            cause = (
                "is made by no entry of `generate` or `download`"
                if is_stale_output
                else "does not exist"
            )
            advice = "; DVC does not expand ~" if str(path).startswith("~") else ""
            raise InputError(f"ingest.{name}.path: {path} {cause}{advice}")


def _check_models() -> None:
    for name in (models := section("train")):
        if name == ENSEMBLE:
            raise InputError(f"train.{name}: the report keeps this name for the ensemble")
        architecture = settings(train.Model, "train", name).architecture
        with about(f"train.{name}.architecture"):
            look_up(architecture)
    lists = {
        "victims": section("victims"),
        "ensemble": list(section("ensemble")),
        "detect.models": settings(detect.Detect, "detect").models,
    }
    for key, names in lists.items():
        for name in names:
            if name not in models:
                raise InputError(f"{key}: '{name}' is not under `train`; {nearest(name, models)}")
    for key, values in {**lists, "seeds": section("seeds")}.items():
        if len(set(values)) < len(values):
            raise InputError(f"{key}: lists a value twice")


def main() -> None:
    check_params()
    # Without build tags such as +cpu, so that teammates on other hardware share a cache.
    versions = {library: version(library).split("+")[0] for library in LIBRARIES}
    write_json(Path("data/check.json"), versions)


if __name__ == "__main__":
    run(main)
