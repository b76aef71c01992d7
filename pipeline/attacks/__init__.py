"""Evasion attacks on image classifiers, all behind `attack`."""

from pipeline.attacks.run import attack

__all__ = ["attack"]
