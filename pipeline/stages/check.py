"""Checks all of params.yaml before any work, and records the code that results depend on."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pipeline.landing.rcnn import PAPER_MODEL
from pipeline.landing.rustan import Sampler
from pipeline.landing.strategies import Training
from pipeline.onboard.alerts import Limits
from pipeline.onboard.bundles import Bundling
from pipeline.recognition.optimiser import Schedule
from pipeline.recognition.precision import choose_device
from pipeline.recognition.zoo import look_up
from pipeline.render.landing.trials import Trials
from pipeline.report.gates import Gate
from pipeline.stages import (
    ablation,
    airports,
    assess,
    attack,
    backbone,
    combine,
    defend,
    detect,
    domains,
    download,
    drape,
    evade,
    flights,
    footage,
    generate,
    ground,
    hardened,
    ingest,
    judges,
    lard,
    mix,
    own_classifier,
    own_detector,
    pairs,
    render,
    rotated,
    sabotage,
    scenario,
    sim2real,
    split,
    train,
    transfer,
    warm,
)
from pipeline.stages.fingerprints import write_fingerprints
from pipeline.stages.weather_lane import Foundation, Realism, Synthesis
from pipeline.stages.workspace import (
    FRAME_SECTIONS,
    TOP_LEVEL,
    cluster,
    output,
    params,
    run,
    section,
    settings,
)
from pipeline.store.errors import InputError, about, warn
from pipeline.store.files import atomic_folder
from pipeline.store.params import nearest, refuse_unknown
from pipeline.store.plugins import plugin_file, plugins_digest
from pipeline.store.results import ENSEMBLE
from pipeline.weather.distillation import Distilling
from pipeline.weather.translators import Translating
from pipeline.weather.wording import read_prompt

LIBRARIES = [
    "adversarial-robustness-toolbox",
    "diffusers",
    "imagecodecs",
    "numpy",
    "onnx",
    "onnxruntime",
    "opencv-python",
    "openvino",
    "pandas",
    "pillow",
    "pyarrow",
    "pycocotools",
    "pymap3d",
    "scikit-learn",
    "scipy",
    "tifffile",
    "timm",
    "torch",
    "torchmetrics",
    "torchvision",
    "transformers",
    "ultralytics",
]
SOURCES: dict[str, Any] = {
    "generate": generate.Generated,
    "download": download.Download,
    "ingest": ingest.Source,
    "airports": airports.Airports,
    "scenario": scenario.Planned,
    "drape": drape.Drape,
    "render": render.Rendered,
    "footage": footage.Footage,
    "flights": flights.Flights,
    "own_classifier": own_classifier.OwnClassifier,
    "own_detector": own_detector.OwnDetector,
}
LANDING: dict[str, Any] = {
    **dict.fromkeys(["detector", "refiner", "reader", "stn"], Schedule),
    "backbone": backbone.Backbone,
    "mix": mix.Mixing,
    "rustan": Sampler,
    "rotated": rotated.Rotated,
    "trials": Trials,
    "alerts": Limits,
    "lard": lard.Lard,
    "domains": domains.Domains,
    "warm": warm.Warm,
    "rcnn": Training,
    "hardened": hardened.Hardened,
    "sabotage": sabotage.Sabotage,
    **dict.fromkeys(["diffusion", "weathered", "finetune"], Schedule),
    "pairs": pairs.Pairs,
    "foundation": Foundation,
    "synthesis": Synthesis,
    "distil": Distilling,
    "judges": judges.Judges,
    "realism": Realism,
    "bundle": Bundling,
}
PLUGIN_SETTINGS = {
    "attack": "method",
    "combine": "function",
    "own_classifier": "factory",
    "own_detector": "factory",
}
# Later stages depend on these folders, so they must exist even when a lane is switched off.
GATHERED_FOLDERS = [
    *(f"data/{name}" for name in ("ingest", "split", "attack", "frames")),
    *(f"reports/{name}" for name in ("evaluate", "ensemble", "transfer", "adaptive", "detect")),
    *(
        f"reports/{name}"
        for name in ("assess", "combine", "evade", "own_classifier", "own_detector")
    ),
    *(
        f"models/{name}"
        for name in ("train", "defend", "guarded", "curve", "sim2real", "ablation", "translator")
    ),
]


def check_params() -> None:
    refuse_unknown(params(), TOP_LEVEL, "")
    for key in TOP_LEVEL:
        section(key)
    choose_device(section("device"))
    if any(type(seed) is not int for seed in params()["seeds"]):
        raise InputError("seeds: write each as a plain whole number, since it names a folder")
    cluster()
    _check_sources()
    settings(split.Split, "split")
    _check_models()
    _check_landing()
    for name in section("gates"):
        settings(Gate, "gates", name)
    for name in section("own_classifier"):
        if name in section("ingest"):
            raise InputError(f"own_classifier.{name}: a data set already has this name")
    if section("ingest"):
        _check_study()


def _functions() -> Iterator[tuple[Path, list[object]]]:
    """For each cell that may run the user's code, its name and the functions that it names."""
    for key, setting in PLUGIN_SETTINGS.items():
        for name, entry in section(key).items():
            named = entry.get(setting) if isinstance(entry, dict) else None
            yield Path(key, name), [named] * bool(named and (key != "attack" or ":" in str(named)))
    yield Path("evade"), list(settings(evade.Evade, "evade").detectors.values())


def _write_plugin_digests() -> None:
    """A cell depends on its own file here, so an edit in plugins/ reruns only those that use it."""
    digest = plugins_digest()
    with atomic_folder(output("data", "plugins")) as folder:
        for key in PLUGIN_SETTINGS:
            (folder / key).mkdir()
            (folder / key / ".keep").write_bytes(b"\n")
        for cell, functions in _functions():
            for function in functions:
                with about(".".join(cell.parts)):
                    plugin_file(str(function))
            (folder / cell).write_bytes(f"{digest if functions else None}\n".encode())


def _check_landing() -> None:
    chosen = {key: settings(kind, key) for key, kind in LANDING.items()}
    for key, kind in (
        ("curve", mix.Mixing),
        ("sim2real", sim2real.Run),
        ("translator", Translating),
    ):
        for name in section(key):
            settings(kind, key, name)
    for name in section("ablation"):
        ablation.changed(name)
    for prompt in section("prompts"):
        with about("prompts"):
            read_prompt(prompt)
    if len(set(section("prompts"))) < len(section("prompts")):
        raise InputError("prompts: lists a prompt twice")
    for name in (name for each in chosen["pairs"].flown for name in (each.clear, each.degraded)):
        if name not in section("flights"):
            raise InputError(
                f"pairs.flown: '{name}' is not under `flights`; {nearest(name, section('flights'))}"
            )
    for key, name in (
        ("backbone.timm", chosen["backbone"].timm),
        ("warm.backbone", chosen["warm"].backbone),
        ("judges.features", chosen["judges"].features),
    ):
        if name not in (None, PAPER_MODEL):
            with about(key):
                look_up(name)


def _check_study() -> None:
    models = section("train")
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
    for name in section("attack"):
        for note in attack.plan(name).notes:
            warn(note)
    for key in ("transfer", "adaptive"):
        settings(transfer.Sweep, key)
    if not any(attack.plan(name).sample.fit_images for name in section("attack")):
        raise InputError("attack: give one attack some `fit_images`, to fit the detector on")
    _check_defenses()


def _check_defenses() -> None:
    """Each name is a row of one table, so no two may be alike."""
    settings(assess.Assess, "assess")
    settings(evade.Evade, "evade")
    taken = [ENSEMBLE, "none", *section("train")]
    for key, kind in (("defend", defend.Defend), ("combine", combine.Combine)):
        known = taken[2:]
        for name in section(key):
            if name in taken:
                raise InputError(f"{key}.{name}: a model or a defense already has this name")
            entry: Any = settings(kind, key, name)
            for member in entry.members:
                if member not in known:
                    where = "`train`" + " or `defend`" * (key == "combine")
                    raise InputError(
                        f"{key}.{name}.members: '{member}' is not under {where}; "
                        f"{nearest(member, known)}"
                    )
        taken += section(key)
    exported = [ENSEMBLE, *section("defend")]
    exported += [name for name, entry in section("combine").items() if not entry.get("function")]
    if (name := settings(Bundling, "bundle").classifier) not in exported:
        raise InputError(
            f"bundle.classifier: '{name}' cannot be exported; {nearest(name, exported)}"
        )
    for name in settings(evade.Evade, "evade").detectors:
        if name in ("extended", "squeezing", "dnr"):
            raise InputError(f"evade.detectors.{name}: one of ours has this name")


def _check_sources() -> None:
    entries = {
        key: {name: settings(kind, key, name) for name in section(key)}
        for key, kind in SOURCES.items()
    }
    made = {
        *map(generate.archive_path, entries["generate"]),
        *map(download.file_path, entries["download"]),
        *map(airports.database_path, entries["airports"]),
    }
    grounds = [
        output("data", "ground"),
        *(output("data", "drape", name) for name in entries["drape"]),
    ]
    for key, named in entries.items():
        for name, entry in named.items():
            for setting, value in entry:
                if isinstance(value, Path) and setting != "ground" and value not in made:
                    _check_path(f"{key}.{name}.{setting}", value, _read_into(key, name))
    for name, entry in entries["render"].items():
        if entry.scenario not in entries["scenario"]:
            hint = nearest(entry.scenario, entries["scenario"])
            raise InputError(
                f"render.{name}.scenario: '{entry.scenario}' is not under `scenario`; {hint}"
            )
        if entry.ground not in grounds:
            raise InputError(
                f"render.{name}.ground: should be one of {', '.join(map(Path.as_posix, grounds))}"
            )
    for name in entries["airports"]:
        airports.runways_of(name)
    settings(ground.Ground, "ground")
    if not any(entries[key] for key in ("ingest", "own_classifier", *FRAME_SECTIONS)):
        raise InputError(
            f"there is nothing to study: add an entry under ingest, {', '.join(FRAME_SECTIONS)}"
        )


def _read_into(key: str, name: str) -> Path:
    if key == "scenario":
        return output("data", key, name, suffix=".parquet")
    if key in FRAME_SECTIONS:
        return output("data", "frames", name)
    return output("reports" if key.startswith("own_") else "data", key, name)


def _check_path(where: str, path: Path, read_into: Path) -> None:
    """A teammate who has pulled what was made from a private source can work without it."""
    if path.parent in (output("data", stage) for stage in ("generate", "download", "airports")):
        raise InputError(f"{where}: {path} is made by no entry of `{path.parent.name}`")
    if not path.exists() and read_into.exists():
        warn(f"{where}: {path} is not here; `dvc repro --allow-missing` uses {read_into} as it is")
    elif not path.exists():
        advice = "; DVC does not expand ~" if str(path).startswith("~") else ""
        raise InputError(f"{where}: {path} does not exist{advice}")


def _check_models() -> None:
    for name in section("train"):
        if name == ENSEMBLE:
            raise InputError(f"train.{name}: the report keeps this name for the ensemble")
        architecture = settings(train.Model, "train", name).architecture
        with about(f"train.{name}.architecture"):
            look_up(architecture)


def main() -> None:
    check_params()
    _write_plugin_digests()
    # Without build tags such as +cpu, so that teammates on other hardware share a cache.
    versions = {library: version(library).split("+")[0] for library in LIBRARIES}
    write_fingerprints(output("data", "code"), versions)
    for folder in map(Path, GATHERED_FOLDERS):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".keep").write_bytes(b"\n")  # DVC warns of an empty file.


if __name__ == "__main__":
    run(main)
