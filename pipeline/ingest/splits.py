"""Seeded, stratified splits that keep each group whole."""

import numpy as np
import pandas as pd

from pipeline.store.errors import InputError


def assign_splits(
    index: pd.DataFrame, *, test: float, validation: float, seed: int
) -> pd.DataFrame:
    """Fill in `split` for rows of `id, label, split, group`, keeping the source's own.

    An image whose group also has a more held-out member becomes `unused`. `rank` orders each
    split so that its first n images are a class-balanced random sample.
    """
    rng = np.random.default_rng(seed)
    split = index["split"].fillna("train")
    for held_out in ("test", "validation"):
        leaked = index["group"].isin(index.loc[split == held_out, "group"])
        split[leaked & ~split.isin(["test", held_out])] = "unused"

    wanted = {"test": test, "validation": validation}
    shares = {name: share for name, share in wanted.items() if not (split == name).any()}
    free = split == "train"
    if free.any():
        split[free] = deal(index[free], {"train": 1 - sum(shares.values()), **shares}, rng)

    advice = "add images or groups, or change `split` in params.yaml"
    if untrained := sorted(set(index["label"]) - set(index.loc[split == "train", "label"])):
        raise InputError(f"class '{untrained[0]}' is left with no training image: {advice}")
    for name in wanted:
        if not (split == name).any():
            raise InputError(f"no image is left for the {name} split: {advice}")
    return ranked(index.assign(split=split), rng)


def ranked(index: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    shuffled = index.sample(frac=1, random_state=rng)
    by_class = shuffled.groupby(["split", "label"])["id"]
    place_in_class = (by_class.cumcount() + 0.5) / by_class.transform("size")
    ordered = shuffled.loc[place_in_class.sort_values(kind="stable").index]
    return ordered.assign(rank=ordered.groupby("split").cumcount()).reset_index(drop=True)


def deal(index: pd.DataFrame, shares: dict[str, float], rng: np.random.Generator) -> list[str]:
    """Hand each group, in random order, to the split that most lacks its classes."""
    group, label = pd.factorize(index["group"])[0], pd.factorize(index["label"])[0]
    order = np.argsort(group, kind="stable")
    labels_in = np.split(label[order], np.flatnonzero(np.diff(group[order])) + 1)
    quota = np.outer(list(shares.values()), np.bincount(label))  # (splits, classes)
    filled = np.zeros_like(quota)
    home = np.empty(len(labels_in), int)
    for number in rng.permutation(len(labels_in)):
        labels = labels_in[number]
        home[number] = (filled[:, labels] / quota[:, labels]).sum(axis=1).argmin()
        np.add.at(filled[home[number]], labels, 1)
    names = list(shares)
    return [names[i] for i in home[group]]


def split_frames(
    groups: list[str], given: list[str | None], *, test: float, validation: float
) -> list[str]:
    """Splits for runway frames. A source's own are kept; the rest are cut from whole groups.

    With too few groups to fill them, frames go to the training split first and the test split next.
    """
    index = pd.DataFrame({"group": groups, "label": ""})
    split = pd.Series(given, dtype="str")
    if not (split == "test").any():
        split = split.replace("validation", "test")  # As for class folders.
    # A frame that no list names follows its group.
    split = split.fillna(split.groupby(index["group"]).transform("first")).fillna("train")
    wanted = {"test": test, "validation": validation}
    shares = {name: share for name, share in wanted.items() if not (split == name).any()}
    if (free := split == "train").any():
        split[free] = deal(
            index[free], {"train": 1 - sum(shares.values()), **shares}, np.random.default_rng(0)
        )
    return list(split)
