"""Average precision against pycocotools' own summary, and the intervals round the figures."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pipeline.metrics.coco import Boxes, best_threshold, match, resampled_ap, summary
from pipeline.metrics.conformal import conformal_factor
from pipeline.metrics.estimates import grouped_median, grouped_rate
from pipeline.store.frames import Frame
from pipeline.studies.scoring import objects_of
from pipeline.studies.strategies import compare


def boxes(*rows):
    """Each row is x0, y0, x1, y1 and a score."""
    table = np.reshape(rows, (-1, 5)).astype(float)
    return Boxes(np.zeros(len(table), int), table[:, :4], table[:, 4])


def random_frames(seed, count=12):
    rng, objects, found = np.random.default_rng(seed), [], []
    for frame in range(count):
        low = rng.uniform(0, 200, (rng.integers(frame == 0, 4), 2))
        true = np.hstack([low, low + rng.uniform(20, 60, low.shape)])
        near = true[rng.integers(len(true), size=4)] if len(true) else np.array([[5.0, 5, 40, 40]])
        objects.append(Boxes(np.zeros(len(true), int), true, np.ones(len(true))))
        found.append(
            Boxes(
                np.zeros(len(near), int),
                near + rng.uniform(-6, 6, near.shape),
                rng.random(len(near)),
            )
        )
    return objects, found


def library_ap(objects, found):
    def rows(frames):
        return [
            {
                "image_id": frame,
                "category_id": 1,
                "bbox": [*box[:2], *(box[2:] - box[:2])],
                "score": score,
                "area": 1,
                "iscrowd": 0,
            }
            for frame, own in enumerate(frames)
            for box, score in zip(own.boxes, own.scores, strict=True)
        ]

    truth = COCO()
    truth.dataset = {
        "images": [{"id": frame} for frame in range(len(objects))],
        "categories": [{"id": 1}],
        "annotations": [row | {"id": number + 1} for number, row in enumerate(rows(objects))],
    }
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(rows(found)), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return list(evaluation.stats[:2])


@given(st.integers(0, 1000))
def test_a_weighted_ap_is_cocos_on_frames_repeated_that_often(seed):
    objects, found = random_frames(seed)
    weights = np.array([[1] * 12, [1, *np.random.default_rng(seed).integers(0, 3, 11)]], float)
    ours = resampled_ap([match(objects, found, 0)], weights)
    for draw, counts in enumerate(weights.astype(int)):
        rows = np.repeat(range(12), counts)
        expected = library_ap([objects[row] for row in rows], [found[row] for row in rows])
        assert [ours["ap"][draw], ours["ap50"][draw]] == pytest.approx(expected)


def test_thin_boxes_are_neither_owed_nor_false_alarms():
    objects = [boxes((0, 0, 20, 20, 1), (50, 50, 90, 53.9, 1))]
    found = [boxes((100, 0, 103, 60, 0.99), (50, 50, 90, 54.05, 0.95), (0, 0, 20, 20, 0.5))]
    figures = summary([match(objects, found, 0)], ["a"], threshold=0.1)
    assert {name: (figure.value, figure.n) for name, figure in figures.items()} == dict.fromkeys(
        ["ap50", "ap", "precision", "recall"], (1, 1)
    )
    assert summary([match(objects, found, 0, min_side_px=0)], ["a"])["ap50"].value == pytest.approx(
        2 / 3
    )


def test_only_the_approached_runway_is_owed_where_it_is_known():
    listed = [{"label": "runway", "box": [0, 0, 9, 9], "runway": name} for name in ("09L", "09R")]
    assert list(objects_of(Frame(id="", objects=listed, runway="09R")).scores) == [0, 1]
    assert list(objects_of(Frame(id="", objects=listed)).scores) == [1, 1]


def test_the_best_threshold_lies_between_hits_and_false_alarms():
    matches = match(
        [boxes((0, 0, 20, 20, 1))], [boxes((0, 0, 20, 20, 0.8), (50, 0, 70, 20, 0.4))], 0
    )
    assert best_threshold([matches]) == pytest.approx(0.6, abs=0.02)


def test_a_paired_gain_is_sure_where_the_two_intervals_overlap():
    frames = [
        Frame(id=str(n), group=str(n), objects=[{"label": "runway", "box": [0, 0, 20, 20]}])
        for n in range(40)
    ]
    found = pd.DataFrame(
        {"frame": range(20), "label": "runway", "score": 0.5, "x0": 0, "y0": 0, "x1": 20, "y1": 20}
    )
    table = pd.DataFrame(
        compare(frames, {"real": found.assign(y1=16.5), "care": found}, "real")
    ).set_index(["model", "metric"])
    assert table.loc[("care", "ap"), "ci_low"] < table.loc[("real", "ap"), "ci_high"]
    assert table.loc[("care", "ap_gain"), "value"] == pytest.approx(0.3 * 51 / 101)
    assert table.loc[("care", "ap_gain"), "ci_low"] > 0.05


def test_conformal_intervals_cover_nine_in_ten_whatever_the_errors_shape():
    ratios = abs(np.random.default_rng(0).standard_cauchy((4000, 20)))
    assert np.mean([row[-1] <= conformal_factor(row[:-1]) for row in ratios]) == pytest.approx(
        0.9, abs=0.015
    )
    assert conformal_factor([1.0] * 8) is None


def test_copies_of_a_frame_do_not_narrow_an_interval():
    values = np.random.default_rng(0).random(21)
    once, copied = (
        grouped_median(values, range(21)),
        grouped_median(values.repeat(9), np.repeat(range(21), 9)),
    )
    assert once.value == np.median(values)
    assert copied._replace(n=21) == once
    assert grouped_rate([True] * 10, range(10)).ci_low < 0.8
