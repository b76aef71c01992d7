"""A classifier that names the kind of weather, to judge whether prompts are obeyed."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.landing.layers import as_tensor, plain_cnn
from pipeline.landing.samples import Rng
from pipeline.recognition.optimiser import Optimiser, Schedule
from pipeline.recognition.precision import mixed_precision
from pipeline.render.landing.weather import KINDS
from pipeline.weather.examples import examples, stacked
from pipeline.weather.lessons import Pairs

STRIP_PX = 160


class Namer(nn.Module):
    """One verdict from the frame alone, and one from the frame beside its clear twin.

    Alone, thin haze and a warm white balance look much the same.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = plain_cnn([(16, 2), (24, 2), (32, 2), (32, 2)], 1)
        self.coarse = nn.ModuleList(
            plain_cnn([(32, 1), (48, 2), (64, 2)], channels) for channels in (5, 10)
        )
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(128, 96), nn.ReLU(), nn.Linear(96, len(KINDS)))
            for _ in range(2)
        )

    def forward(self, degraded: Tensor, clear: Tensor) -> Tensor:
        """Logits (n, 2, kinds)."""

        def colours(pictures: Tensor) -> Tensor:
            small = (F.adaptive_avg_pool2d(pictures, (24, 40)) + 0.02).log()
            return torch.cat([small, 8 * small.diff(dim=1)], 1)

        left = max(0, degraded.shape[3] - STRIP_PX) // 2
        grey = degraded[:, :, :, left : left + STRIP_PX].mean(1, keepdim=True)
        detail, own = (
            16 * (grey - F.avg_pool2d(grey, 5, 1, 2, count_include_pad=False)),
            colours(degraded),
        )
        views = own, torch.cat([own, 2 * (own - colours(clear))], 1)
        with mixed_precision(degraded.device):
            drops = self.fine(detail.tanh())
            shared = [drops.mean((2, 3)), drops.amax((2, 3)) / 4]
            logits = [
                head(torch.cat([*shared, coarse(view).mean((2, 3))], 1))
                for head, coarse, view in zip(self.heads, self.coarse, views, strict=True)
            ]
        return torch.stack(logits, 1).float()


def train_namer(
    namer: Namer, pairs: Pairs, schedule: Schedule, device: torch.device, rng: Rng
) -> None:
    optimiser = Optimiser(namer.to(device), schedule)
    for batch in optimiser.batches("namer", rng, lambda: examples(pairs, rng)):
        degraded, clear = stacked(batch)
        kinds = torch.tensor([list(KINDS).index(pairs.weathers[each.row][0]) for each in batch])
        logits = namer(as_tensor(degraded, device), as_tensor(clear, device))
        optimiser.step(F.cross_entropy(logits.flatten(0, 1), kinds.repeat_interleave(2).to(device)))
    namer.eval()
