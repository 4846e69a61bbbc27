"""Syntheses of real textures, scored by a judge that uses plenoptic's statistics, not ours."""

import runpy

import numpy as np
import pytest
from PIL import Image

from texsel.stimuli.statistics import GROUPS
from texsel.stimuli.synthesis import synthesize_with_errors


@pytest.fixture(scope="module")
def judged(shared):
    """Our recorded errors and the judge's verdicts, for one image of every other UIUC family."""
    judge = runpy.run_path(str(shared / "tools" / "judge.py"))["Judge"]
    paths = sorted((shared / "data" / "uiuc").glob("*/*.png"))[20::80]
    images = np.stack([np.asarray(Image.open(path), float) for path in paths])
    ours = synthesize_with_errors(images)
    return ours.errors, [
        judge(a)(b.astype(float)) for a, b in zip(images, ours.images, strict=True)
    ]


def test_the_median_score_meets_the_target(judged):
    assert np.median([verdict["score"] for verdict in judged[1]]) <= 0.03


def test_textures_are_new_and_in_range_with_the_right_fine_grain(judged):
    for verdict in judged[1]:
        assert verdict["peak_cross_correlation"] < 0.9
        assert verdict["outside_range"] == 0
        assert abs(verdict["highpass_log_ratio"]) < 0.1


@pytest.mark.parametrize("group", GROUPS)
def test_recorded_errors_agree_with_the_judges(judged, group):
    errors, verdicts = judged
    ratios = errors[group] / [verdict["rms"][group] for verdict in verdicts]
    assert 2 / 3 < np.median(ratios) < 3 / 2
