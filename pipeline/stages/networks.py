"""The landing lane's trained networks, ready for the chain."""

from typing import Any

from torch import nn

from pipeline.landing.detector import Blueprint, load_detector
from pipeline.landing.layers import Runner
from pipeline.landing.reader import Reader
from pipeline.landing.refiner import Refiner
from pipeline.landing.rustan import Localiser
from pipeline.onboard.chain import Networks
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import is_idle, weights_path
from pipeline.stages.workspace import section
from pipeline.store.weights import read_weights
from pipeline.weather.pix2pix import Generator

KINDS = {"rustan": Localiser, "stn": Localiser, "refiner": Refiner, "reader": Reader}
KINDS |= dict.fromkeys(["distil", "ablation", "translator"], Generator)


def _runner(network: nn.Module) -> Runner:
    return Runner(network, choose_device(section("device")))


def detector_of(stage: str, *cell: object) -> tuple[Runner, Blueprint]:
    detector = load_detector(weights_path(stage, *cell))
    return _runner(detector), detector.blueprint


def has_refiner() -> bool:
    """There is none if no training frame had corners."""
    return not is_idle(weights_path("refiner").parent)


def has_distiller() -> bool:
    return not is_idle(weights_path("distil").parent)


def chain_modules(*, with_distiller: bool | None = None) -> dict[str, Any]:
    """By their names in `Networks`. By default with the generator, if the weather lane is on."""
    stages = {"localiser": "rustan", "reader": "reader"}
    if has_refiner():
        stages["refiner"] = "refiner"
    if has_distiller() if with_distiller is None else with_distiller:
        stages["distiller"] = "distil"
    modules = {name: module_of(stage) for name, stage in stages.items()}
    return modules | {"detector": load_detector(weights_path("mix"))}


def chain_networks(*, with_distiller: bool | None = None) -> tuple[Networks, Blueprint]:
    """What `aerobust predict` runs."""
    modules = chain_modules(with_distiller=with_distiller)
    runners = {name: _runner(module) for name, module in modules.items()}
    return Networks(**runners), modules["detector"].blueprint


def refiner() -> Runner | None:
    return network_of("refiner") if has_refiner() else None


def module_of(stage: str, *cell: object) -> Any:
    network = KINDS[stage]()
    network.load_state_dict(read_weights(weights_path(stage, *cell))[0])
    return network.eval()


def network_of(stage: str, *cell: object) -> Runner:
    return _runner(module_of(stage, *cell))
