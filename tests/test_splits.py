import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.ingest.splits import assign_splits
from pipeline.store.errors import InputError


def index_of(counts):
    ids = [f"{label}/{i}" for label, count in enumerate(counts) for i in range(count)]
    labels = [name.split("/")[0] for name in ids]
    return pd.DataFrame({"id": ids, "label": labels, "split": None, "group": ids}, dtype="str")


def split(counts, seed):
    return assign_splits(index_of(counts), test=0.2, validation=0.1, seed=seed)


@given(st.lists(st.integers(3, 120), min_size=2, max_size=6), st.integers(0, 99))
def test_every_class_gets_its_share(counts, seed):
    table = split(counts, seed)
    assert sorted(table["id"]) == sorted(index_of(counts)["id"])
    found = pd.crosstab(table["label"], table["split"])
    for name, share in (("test", 0.2), ("validation", 0.1)):
        assert (abs(found[name] - share * pd.Series(counts, found.index)) <= 1).all()


def test_the_seed_decides_and_every_prefix_is_balanced():
    first, again, other = (split([100] * 5, seed).query("split == 'test'") for seed in (0, 0, 1))
    pd.testing.assert_frame_equal(first, again)
    assert set(first["id"]) != set(other["id"])
    assert list(first.query("rank < 15")["label"].value_counts()) == [3] * 5


def test_too_few_images_is_an_error():
    with pytest.raises(InputError, match="no image is left for the validation split"):
        split([2, 2], 0)
