"""A narrow gap in a monolayer that has wider spaces of its own."""

import cv2
import numpy as np
import pytest


def test_a_gap_narrower_than_the_monolayers_spaces_stays_open(data, follow):
    image = cv2.imread(str(data / "cells/check/livecell/images/A172_Phase_C7_2_02d00h00m_4.tif"), 0)
    bare = np.random.default_rng(0).normal(np.median(image), 1.5, image.shape).round().astype(np.uint8)
    widths_px = (150, 60, 40, 30)
    frames = follow([np.where(np.abs(np.arange(704) - 352) < width / 2, bare, image) for width in widths_px], 1.24)
    assert [frame["closure_pct"] for frame in frames] == pytest.approx([0, 60, 73, 80], abs=8)


def test_so_does_one_in_a_simulated_monolayer(simulated, follow):
    images = [simulated.image(simulated.band(width, 30) | simulated.gaps(0.35)) for width in (140, 28)]
    assert follow(images, simulated.um_per_px)[1]["closure_pct"] == pytest.approx(80, abs=8)
