"""A vessel that has moved further than drift takes it."""

import numpy as np
import pytest


def test_a_jump_beyond_the_range_of_drift_is_followed(culture, follow):
    images = [culture.image(culture.band(100), drift) for drift in ((-60, 0), (60, 0), (60, 0))]
    for frame in follow(images, culture.um_per_px):
        assert frame["closure_pct"] < 3 and not frame.flags


def test_a_scratch_that_lies_elsewhere_gives_no_figure_and_leaves_no_trace(culture, follow):
    image = culture.image(culture.band(100))
    _, turned, after = follow([image, image.T.copy(), image], culture.um_per_px)
    assert turned.flags == ("wound_displaced",) and turned.doubtful and turned["closure_pct"] is None
    assert after["closure_pct"] == pytest.approx(0, abs=1) and not after.flags


def test_a_narrow_scratch_that_jumps_clear_of_the_search_has_not_closed(culture, follow):
    images = [culture.image(culture.band(40)), culture.image(np.roll(culture.band(40), 150, axis=1))]
    _, jumped = follow(images, culture.um_per_px)
    assert "wound_displaced" in jumped.flags and jumped["closure_pct"] is None
