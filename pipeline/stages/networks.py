"""The landing lane's trained networks, ready for the chain."""

from torch import nn

from pipeline.landing.detector import Blueprint, load_detector
from pipeline.landing.layers import Runner
from pipeline.landing.reader import Reader
from pipeline.landing.rustan import Localiser
from pipeline.onboard.chain import Networks
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import weights_path
from pipeline.stages.workspace import section
from pipeline.store.weights import read_weights


def _runner(network: nn.Module) -> Runner:
    return Runner(network, choose_device(section("device")))


def detector_of(stage: str, *cell: object) -> tuple[Runner, Blueprint]:
    detector = load_detector(weights_path(stage, *cell))
    return _runner(detector), detector.blueprint


def chain_networks() -> tuple[Networks, Blueprint]:
    """What `aerobust predict` runs."""
    detector, blueprint = detector_of("mix")
    return Networks(detector, network_of("rustan"), network_of("reader")), blueprint


def network_of(stage: str) -> Runner:
    """`rustan`, `stn` or `reader`."""
    network = Reader() if stage == "reader" else Localiser()
    network.load_state_dict(read_weights(weights_path(stage))[0])
    return _runner(network)
