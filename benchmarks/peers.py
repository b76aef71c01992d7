"""Each attack as the peer libraries offer it, at the same budget as ours."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import foolbox
import numpy as np
import torch
import torchattacks
from art.attacks import evasion
from art.estimators.classification import PyTorchClassifier
from torch import Tensor, nn

Runner = Callable[[Tensor, Tensor], Tensor]

EPS, STEP, SQUARE_EPS = 4 / 255, 1 / 255, 8 / 255
BIM_STEPS, PGD_STEPS, CW_STEPS, SQUARE_STEPS, HOPSKIPJUMP_STEPS = 25, 10, 20, 50, 2


@dataclass(frozen=True)
class Case:
    norm: str
    settings: dict[str, Any]
    peers: dict[str, Runner]
    few_images: dict[str, int] = field(default_factory=dict)
    """Peers too slow for all the images, and how many they get."""


class _Float32(nn.Module):
    """ART's HopSkipJump sends float64 under NumPy 2, and crashes without this."""

    def __init__(self, model: nn.Module):
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        return self.model(images.float())


def cases(
    model: nn.Module, shape: tuple[int, ...], class_count: int, batch_size: int
) -> dict[str, Case]:
    device = next(model.parameters()).device
    classifier = PyTorchClassifier(
        _Float32(model),
        nn.CrossEntropyLoss(),
        shape,
        class_count,
        clip_values=(0.0, 1.0),
        device_type="gpu" if device.type == "cuda" else "cpu",
    )
    wrapped = foolbox.PyTorchModel(model, (0, 1), device=device)

    def art(kind: Any, **options: Any) -> Runner:
        quiet = {"verbose": False} if "verbose" in kind.attack_params else {}
        made = kind(classifier, batch_size=batch_size, **quiet, **options)

        def run(images: Tensor, labels: Tensor) -> Tensor:
            one_hot = np.eye(class_count, dtype=np.float32)[labels.cpu().numpy()]
            return torch.tensor(made.generate(images.cpu().numpy(), one_hot)).to(images)

        return run

    def fool(made: Any, **options: Any) -> Runner:
        return lambda images, labels: made.run(wrapped, images, labels, **options)

    def foolbox_hopskipjump(images: Tensor, labels: Tensor) -> Tensor:
        """It raises where its own start fails; those images start from one of another class."""
        starts = foolbox.attacks.LinearSearchBlendedUniformNoiseAttack(steps=50).run(
            wrapped, images, labels
        )
        failed = wrapped(starts).argmax(1) == labels
        starts[failed] = images[(labels[failed, None] != labels).int().argmax(1)]
        made = foolbox.attacks.HopSkipJumpAttack(steps=HOPSKIPJUMP_STEPS)
        return made.run(wrapped, images, labels, starting_points=starts)

    iterated = {"eps": EPS, "step_size": STEP}
    return {
        "fgsm": Case(
            "linf",
            {"eps": EPS},
            {
                "ART": art(evasion.FastGradientMethod, eps=EPS),
                "torchattacks": torchattacks.FGSM(model, EPS),
                "Foolbox": fool(foolbox.attacks.FGSM(), epsilon=EPS),
            },
        ),
        "bim": Case(
            "linf",
            {**iterated, "steps": BIM_STEPS},
            {
                "ART": art(
                    evasion.BasicIterativeMethod, eps=EPS, eps_step=STEP, max_iter=BIM_STEPS
                ),
                "torchattacks": torchattacks.BIM(model, EPS, STEP, BIM_STEPS),
                "Foolbox": fool(
                    foolbox.attacks.LinfBasicIterativeAttack(abs_stepsize=STEP, steps=BIM_STEPS),
                    epsilon=EPS,
                ),
            },
        ),
        # The others have C&W in L2 only.
        "cw": Case(
            "linf",
            {"steps": CW_STEPS},
            {"ART": art(evasion.CarliniLInfMethod, max_iter=CW_STEPS)},
            {"ART": 2},
        ),
        "deepfool": Case(
            "l2",
            {"steps": 50},
            {
                "ART": art(evasion.DeepFool, max_iter=50, epsilon=0.02, nb_grads=class_count),
                "torchattacks": torchattacks.DeepFool(model, 50),
                "Foolbox": fool(foolbox.attacks.L2DeepFoolAttack(steps=50)),
            },
            {"ART": 2},
        ),
        "square": Case(
            "linf",
            {"eps": SQUARE_EPS, "steps": SQUARE_STEPS},
            {
                "ART": art(evasion.SquareAttack, eps=SQUARE_EPS, max_iter=SQUARE_STEPS),
                "torchattacks": torchattacks.Square(model, eps=SQUARE_EPS, n_queries=SQUARE_STEPS),
            },
        ),
        # Ours gets as many queries as the thriftier peer turns out to use.
        "hopskipjump": Case(
            "l2",
            {},
            {
                "ART": art(evasion.HopSkipJump, max_iter=HOPSKIPJUMP_STEPS),
                "Foolbox": foolbox_hopskipjump,
            },
            {"ART": 8},
        ),
        "pgd": Case(
            "linf",
            {**iterated, "steps": PGD_STEPS},
            {
                "ART": art(
                    evasion.ProjectedGradientDescent,
                    eps=EPS,
                    eps_step=STEP,
                    max_iter=PGD_STEPS,
                    num_random_init=1,
                ),
                "torchattacks": torchattacks.PGD(model, EPS, STEP, PGD_STEPS),
                "Foolbox": fool(
                    foolbox.attacks.LinfPGD(abs_stepsize=STEP, steps=PGD_STEPS), epsilon=EPS
                ),
            },
        ),
        "apgd": Case(
            "linf",
            {"eps": EPS, "steps": PGD_STEPS},
            {
                "ART": art(
                    evasion.AutoProjectedGradientDescent,
                    eps=EPS,
                    eps_step=2 * EPS,
                    max_iter=PGD_STEPS,
                    nb_random_init=1,
                ),
                "torchattacks": torchattacks.APGD(model, eps=EPS, steps=PGD_STEPS),
            },
        ),
    }
