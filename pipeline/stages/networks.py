"""The landing lane's trained networks, ready for the chain."""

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

KINDS = {"rustan": Localiser, "stn": Localiser, "refiner": Refiner, "reader": Reader}


def _runner(network: nn.Module) -> Runner:
    return Runner(network, choose_device(section("device")))


def detector_of(stage: str, *cell: object) -> tuple[Runner, Blueprint]:
    detector = load_detector(weights_path(stage, *cell))
    return _runner(detector), detector.blueprint


def chain_networks() -> tuple[Networks, Blueprint]:
    """What `aerobust predict` runs."""
    detector, blueprint = detector_of("mix")
    return Networks(detector, network_of("rustan"), refiner(), network_of("reader")), blueprint


def refiner() -> Runner | None:
    """There is none if no training frame had corners."""
    return None if is_idle(weights_path("refiner").parent) else network_of("refiner")


def network_of(stage: str) -> Runner:
    network = KINDS[stage]()
    network.load_state_dict(read_weights(weights_path(stage))[0])
    return _runner(network)
