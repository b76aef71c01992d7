"""The model under attack: a fast copy to search with, and the original to judge by."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

Loss = Callable[[Tensor, Tensor], Tensor]

# Activations of a batch this size stay near a CPU's cache.
PIXELS_PER_CPU_BATCH = 2**19
MAX_CPU_BATCH, PIXELS_PER_GPU_BATCH = 64, 2**22
# float32 logits differ by less than this share between batch sizes and machines.
TIE_SHARE = 1e-4


def _rivals(logits: Tensor, labels: Tensor) -> Tensor:
    """Each wrong class's lead over the right one; minus infinity in the right one's place."""
    return (logits - logits.gather(1, labels[:, None])).scatter(1, labels[:, None], -torch.inf)


def margin(logits: Tensor, labels: Tensor) -> Tensor:
    """Positive when the image is misclassified."""
    return _rivals(logits, labels).max(1).values


def log_odds_of_error(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy is softplus of this, so their gradients point the same way.

    This one's never underflows on a confident model.
    """
    return _rivals(logits, labels).logsumexp(1)


def targeted_dlr(logits: Tensor, labels_and_targets: Tensor) -> Tensor:
    """Croce and Hein's difference of logits ratio, which no scaling of the logits can flatten."""
    own, target = logits.gather(1, labels_and_targets).T
    if logits.shape[1] < 4:
        return target - own
    first, _, third, fourth = logits.topk(4).values.T
    return (target - own) / (first - (third + fourth) / 2 + 1e-12)


def likeliest_rivals(logits: Tensor, labels: Tensor, count: int) -> Tensor:
    return _rivals(logits, labels).topk(min(count, logits.shape[1] - 1)).indices


def _run(model: nn.Module, batch: Tensor) -> Tensor:
    """cuDNN plans anew for each size of batch, and a search meets every size; so few are used."""
    if not batch.is_cuda:
        return model(batch)
    spare = max(8, 2 ** math.ceil(math.log2(len(batch)))) - len(batch)
    return model(torch.cat([batch, batch.new_zeros(spare, *batch.shape[1:])]))[: len(batch)]


@dataclass(frozen=True)
class Victim:
    exact: nn.Module
    fast: nn.Module

    def batches(self, images: Tensor, *others: Tensor) -> list[tuple[Tensor, ...]]:
        pixels = images.shape[2] * images.shape[3]
        size = math.ceil(PIXELS_PER_GPU_BATCH / pixels)
        if images.device.type == "cpu":
            size = min(MAX_CPU_BATCH, math.ceil(PIXELS_PER_CPU_BATCH / pixels))
        parts = math.ceil(len(images) / size)
        return list(zip(*(t.tensor_split(parts) for t in (images, *others)), strict=True))

    @torch.no_grad()
    def logits(self, images: Tensor, *, exact: bool = False) -> Tensor:
        model = self.exact if exact else self.fast
        return torch.cat([_run(model, batch) for (batch,) in self.batches(images)])

    def margin(self, images: Tensor, labels: Tensor) -> Tensor:
        return margin(self.logits(images), labels)

    def fooled(
        self, images: Tensor, labels: Tensor, *, among: Tensor | None = None, lead: float = 0
    ) -> Tensor:
        """The original model's verdict, asked only where `among` is true."""
        verdict = torch.ones_like(labels, dtype=torch.bool) if among is None else among.clone()
        if verdict.any():
            logits = self.logits(images[verdict], exact=True)
            tie = TIE_SHARE * logits.abs().amax(1)
            verdict[verdict.clone()] = margin(logits, labels[verdict]) > lead + tie
        return verdict

    def gradients(self, images: Tensor, extra: Tensor, outputs: Loss) -> tuple[Tensor, Tensor]:
        """Logits, and the gradient of each column of `outputs(logits, extra)`.

        Gradients are (n, columns, channels, height, width); all share one forward pass.
        """
        all_logits, all_gradients = [], []
        for batch, batch_extra in self.batches(images, extra):
            with torch.enable_grad():
                inputs = batch.detach().requires_grad_()
                logits = _run(self.fast, inputs)
                if not logits.requires_grad:  # Its gradient is then zero, and it is flagged.
                    logits = logits + 0 * inputs.sum()
                sums = outputs(logits, batch_extra).view(len(batch), -1).sum(0).unbind()
            columns = [
                torch.autograd.grad(total, inputs, retain_graph=total is not sums[-1])[0]
                for total in sums
            ]
            all_logits.append(logits.detach())
            all_gradients.append(torch.stack(columns, 1))
        return torch.cat(all_logits), torch.cat(all_gradients).nan_to_num_(0, 0, 0)

    def gradient(self, images: Tensor, labels: Tensor, loss: Loss) -> tuple[Tensor, Tensor]:
        logits, gradients = self.gradients(images, labels, loss)
        return logits, gradients[:, 0]
