"""Our attacks beside ART, torchattacks and Foolbox, on this workspace's trained victims."""

import random
import sys
import time
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
import torch
import typer
from torch import Tensor, nn

from benchmarks.peers import Case, Runner, cases
from pipeline.attacks import attack
from pipeline.attacks.budget import length, to_8_bit
from pipeline.recognition.classifier import logits_of, to_unit
from pipeline.stages.study import Study
from pipeline.stages.workspace import section

PAPER_ATTACKS = ["fgsm", "bim", "cw", "deepfool", "square", "hopskipjump"]
MIN_TIMED_SECONDS = 3
PEERS_CPU_BATCH = 32  # On a GPU they are fastest with all images at once.


def timed(
    runner: Runner, images: Tensor, labels: Tensor, batch_size: int
) -> tuple[Tensor, float, int]:
    """The result, images a second, and the runs made: a short one is repeated for a median."""
    seconds: list[float] = []
    while sum(seconds) < MIN_TIMED_SECONDS:
        torch.manual_seed(0)
        np.random.seed(0)  # noqa: NPY002
        random.seed(0)
        start = time.perf_counter()
        parts = zip(images.split(batch_size), labels.split(batch_size), strict=True)
        result = torch.cat([runner(*part).detach().cpu() for part in parts])
        seconds.append(time.perf_counter() - start)
    return result.to(images), len(images) / float(np.median(seconds)), len(seconds)


@torch.no_grad()
def quality(
    model: nn.Module, made: Tensor, images: Tensor, labels: Tensor, norm: Any
) -> dict[str, float]:
    """Success after rounding to 8 bits; distance before it, which favours the peers."""
    fooled = model(to_8_bit(made)).argmax(1) != labels
    return {
        "success": fooled.float().mean().item(),
        "distance": length(made - images, norm).quantile(0.5).item(),
    }


def compare(
    model: nn.Module, method: str, case: Case, images: Tensor, labels: Tensor, batch_size: int
) -> Iterator[dict[str, Any]]:
    """A row for each peer, with our quality on the same images."""
    peers, queries = {}, []
    for peer, runner in case.peers.items():
        count = min(len(images), case.few_images.get(peer, len(images)))
        seen: list[int] = []
        with model.register_forward_pre_hook(
            lambda _, inputs, seen=seen: seen.append(len(inputs[0]))
        ):
            *peers[peer], runs = timed(runner, images[:count], labels[:count], batch_size)
        queries.append(sum(seen) // (count * runs))
    settings = case.settings | ({"queries": min(queries)} if method == "hopskipjump" else {})
    ours, our_rate, _ = timed(
        partial(attack, model, method=method, **settings), images, labels, len(images)
    )
    for peer, (theirs, rate) in peers.items():
        same = images[: len(theirs)], labels[: len(theirs)], case.norm
        yield {
            "attack": method,
            "peer": peer,
            "images": len(theirs),
            "queries": settings.get("queries", ""),
            "our_rate": our_rate,
            "peer_rate": rate,
            "ratio": our_rate / rate,
            **{f"our_{k}": v for k, v in quality(model, ours[: len(theirs)], *same).items()},
            **{f"peer_{k}": v for k, v in quality(model, theirs, *same).items()},
        }


def main(dataset: str = "", images: int = 100, only: str = "", victim: str = "") -> None:
    """Prints a table for each victim. `only` lists attacks, with commas."""
    study = Study(dataset or next(iter(section("ingest"))), section("seeds")[0])
    torch.backends.cudnn.allow_tf32 = True  # As the peers' users have it; our stages turn it off.
    batch_size = images if study.device.type == "cuda" else PEERS_CPU_BATCH
    candidates = study.images("test", 2 * images)
    for name, model in study.models([victim] if victim else section("victims")).items():
        right = (logits_of(model, candidates.pixels).argmax(1) == candidates.labels).nonzero()[
            :images, 0
        ]
        clean = to_unit(candidates.pixels[right.numpy()], study.device)
        labels = candidates.labels[right].to(study.device)
        rows = []
        class_count = len(model.blueprint.classes)
        for method, case in cases(model, clean.shape[1:], class_count, batch_size).items():
            if not only or method in only.split(","):
                for row in compare(model, method, case, clean, labels, batch_size):
                    rows.append(row)
                    print(
                        name,
                        *(
                            f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}"
                            for k, v in row.items()
                        ),
                        file=sys.stderr,
                    )
        table = pd.DataFrame(rows)
        print(
            f"\n{name}; rates in images a "
            f"second\n{table.to_string(index=False, float_format='{:.3g}'.format)}"
        )
        if len(papers := table[table["attack"].isin(PAPER_ATTACKS)]):
            over_art = geometric_mean(papers.loc[papers["peer"] == "ART", "ratio"])
            over_fastest = geometric_mean(papers.groupby("attack")["ratio"].min())
            print(
                f"Geometric means: {over_art:.1f}x ART, {over_fastest:.1f}x the fastest peer\n",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
