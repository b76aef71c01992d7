"""What can be set on an attack."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pipeline.attacks.budget import LEVEL, SLACK, Budget, Norm
from pipeline.store.params import Count, NonNegative, Positive, Settings, Whole

DEFAULT_EPS: dict[Norm, float] = {"linf": 4 / 255, "l2": 1.0}


def check_distance(value: float, norm: Norm, name: str) -> None:
    if norm == "linf" and value > 1:
        raise ValueError(f"{name} is {value:g}, but pixels span 0 to 1: write {value:g}/255")
    if 0 < value * 255 < 1 - SLACK:
        raise ValueError(f"{name} is {value:g}: the least change to an 8-bit image is 1/255")


class AttackSettings(Settings):
    """None means the method's own default. Distances are in pixel units, where white is 1."""

    norm: Norm = "linf"
    eps: NonNegative | None = None
    """The budget. For the attacks that seek the smallest distance, a cap."""
    step_size: Positive | None = None
    steps: Count | None = None
    seed: Whole = 0
    stop_early: bool | None = None
    """Leave an image alone once it is misclassified."""
    loss: Literal["ce", "margin", "dlr"] = "ce"
    rival: Count = 1
    """The targeted DLR loss aims at the wrong class of this rank."""
    confidence: NonNegative = 0
    """C&W: the lead in logits that a wrong class must reach."""
    candidates: Count = 10
    """DeepFool: how many rival classes are tried."""
    queries: Annotated[Count, Field(ge=50)] | None = None
    """HopSkipJump: the most model calls spent on an image."""
    probe_px: Count | None = None
    """HopSkipJump: the grain of its probing noise."""
    precision: Literal["auto", "float32"] = "auto"
    """`auto` searches in bfloat16 where that is faster and agrees with the model."""

    @model_validator(mode="after")
    def _in_pixel_units(self) -> Self:
        check_distance(self.eps or 0, self.norm, "eps")
        check_distance(max(self.step_size or 0, LEVEL), self.norm, "step_size")  # Steps add up.
        return self

    @property
    def budget(self) -> Budget:
        return Budget(self.norm, DEFAULT_EPS[self.norm] if self.eps is None else self.eps)
