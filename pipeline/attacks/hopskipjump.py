"""HopSkipJump (Chen et al., 2020): walk along the boundary, seeing only the model's decisions."""

import itertools
import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from pipeline.attacks import boundary
from pipeline.attacks.budget import LEVEL, Norm, bisect, length, per_image, steepest
from pipeline.attacks.settings import AttackSettings
from pipeline.attacks.victim import Victim

Oracle = Callable[[Tensor, Tensor], Tensor]

DEFAULT_QUERIES = 1000
MAX_START_DRAWS = 100
FIRST_PROBES = 30
BISECTIONS = 8
MAX_HALVINGS = 4
# Smooth probes search far fewer dimensions than per-pixel ones, as in QEBA (Li et al., 2020).
PROBES_ACROSS = 16
# The paper's probes are far finer than a grey level, which no 8-bit interface would pass on.
PROBE_RMS = 2 * LEVEL


def hopskipjump(victim: Victim, clean: Tensor, labels: Tensor, settings: AttackSettings) -> Tensor:
    norm = settings.norm
    allowed = settings.queries or (math.inf if settings.steps else DEFAULT_QUERIES)
    probe_px = settings.probe_px or max(1, round(min(clean.shape[2:]) / PROBES_ACROSS))
    spent = torch.zeros_like(labels)

    def oracle(images: Tensor, rows: Tensor) -> Tensor:
        spent.index_add_(0, rows, torch.ones_like(rows))
        return victim.margin(images, labels[rows]) > 0

    # Two queries go to the check that the clean image is classified correctly.
    reserve = 2 + len(boundary.GROWTHS) + BISECTIONS + MAX_HALVINGS
    position, rows = _start(oracle, clean, int(min(MAX_START_DRAWS, (allowed - reserve) / 2)))
    change = torch.zeros_like(clean)
    if len(rows):
        origin = clean[rows]
        best = position = _to_boundary(oracle, rows, origin, position[rows], norm)
        for step in range(1, settings.steps + 1) if settings.steps else itertools.count(1):
            probes = int(
                min(FIRST_PROBES * math.sqrt(step), allowed - reserve - int(spent[rows].max()))
            )
            if probes < 4:
                break
            direction = steepest(_estimate_normal(oracle, rows, position, probes, probe_px), norm)
            size = length(position - origin, norm) / math.sqrt(step)
            position = _jump(oracle, rows, position, per_image(size) * direction)
            position = _to_boundary(oracle, rows, origin, position, norm)
            closer = length(position - origin, norm) < length(best - origin, norm)
            best = position.where(per_image(closer), best)
        change[rows] = best - origin
    return boundary.settle(victim, clean, labels, change)


def _noise(count: int, like: Tensor, grain_px: int) -> Tensor:
    """Gaussian values on a grid with this spacing, for `_smooth` to spread over the image."""
    channels, height, width = like.shape[1:]
    grid = math.ceil(height / grain_px), math.ceil(width / grain_px)
    return torch.randn(count, channels, *grid, device=like.device)


def _smooth(coarse: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(coarse, like.shape[2:], mode="bilinear")


def _start(oracle: Oracle, clean: Tensor, draws: int) -> tuple[Tensor, Tensor]:
    """Misclassified noise for each image, and the rows for which some was found.

    White noise nearly always lands in one class, so images of that class need coarser grains.
    """
    start = clean.clone()
    pending = torch.ones(len(clean), dtype=torch.bool, device=clean.device)
    grains = [2**power for power in range(max(clean.shape[2:]).bit_length())]
    for draw, grain_px in enumerate(itertools.islice(itertools.cycle(grains), draws)):
        (rows,) = pending.nonzero(as_tuple=True)
        if not len(rows):
            break
        contrast = 1 + draw // len(grains)  # Uniform at first, then ever nearer black and white.
        noise = torch.special.ndtr(contrast * _noise(len(rows), clean, grain_px))
        start[rows] = _smooth(noise, clean)
        pending[rows] = ~oracle(start[rows], rows)
    return start, (~pending).nonzero()[:, 0]


def _to_boundary(oracle: Oracle, rows: Tensor, clean: Tensor, wrong: Tensor, norm: Norm) -> Tensor:
    """Pull misclassified images towards the clean ones until they only just are."""
    change = wrong - clean
    distance = length(change, norm)

    def pulled(share: Tensor) -> Tensor:
        if norm == "l2":
            return clean.addcmul(per_image(share), change)
        return clean + change.clamp(-per_image(share * distance), per_image(share * distance))

    whole = torch.ones_like(distance)
    return pulled(bisect(lambda share: oracle(pulled(share), rows), 0 * whole, whole, BISECTIONS))


def _estimate_normal(
    oracle: Oracle, rows: Tensor, position: Tensor, probes: int, probe_px: int
) -> Tensor:
    """The mean of random directions, each signed by the decision that it leads to."""
    count = len(rows)
    signed, total, votes = torch.tensor(0.0), torch.tensor(0.0), torch.tensor(0.0)
    at_once = max(1, 32 // count)  # Few images still fill the model's batches.
    for done in range(0, probes, at_once):
        copies = min(at_once, probes - done)
        noise = _noise(copies * count, position, probe_px)
        moved = _smooth(PROBE_RMS * noise, position).unflatten(0, (copies, count)).add_(position)
        sign = oracle(moved.flatten(0, 1).clamp_(0, 1), rows.repeat(copies)) * 2.0 - 1
        signed = signed + (per_image(sign) * noise).unflatten(0, (copies, count)).sum(0)
        total = total + noise.unflatten(0, (copies, count)).sum(0)
        votes = votes + sign.view(copies, count).sum(0)
    # Subtracting the mean vote cancels the bias of standing slightly off the boundary.
    baseline = (votes / probes).where(votes.abs() < probes, 0)
    return _smooth(signed - per_image(baseline) * total, position)


def _jump(oracle: Oracle, rows: Tensor, position: Tensor, step: Tensor) -> Tensor:
    """Take `step`, halved until the image stays misclassified; failing that, stay."""
    result = position.clone()
    pending = torch.arange(len(rows), device=rows.device)
    for halvings in range(MAX_HALVINGS):
        moved = (position[pending] + step[pending] / 2**halvings).clamp_(0, 1)
        wrong = oracle(moved, rows[pending])
        result[pending[wrong]] = moved[wrong]
        if not len(pending := pending[~wrong]):
            break
    return result
