from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.spatial.distance import pdist

from phasewatch.drivers.simulated.culture import CellLine
from phasewatch.drivers.simulated.experiment import Experiment
from phasewatch.drivers.simulated.motility import MotileCulture
from phasewatch.drivers.simulated.rack import Rack
from phasewatch.drivers.simulated.schedule import Shot


def movie(side_um, seeding_pct, interval_min, frames, speed_um_per_min=1, persistence_min=10, divides=False):
    line = CellLine(8 * 3600, speed_um_per_h=60 * speed_um_per_min, persistence_s=60 * persistence_min, divides=divides)
    culture = MotileCulture(line, side_um, seeding_pct, 60 * interval_min, np.random.default_rng(1))
    return [culture.cells_at(60 * interval_min * frame) for frame in range(frames)]


def free_msd_um2(frames, lag, interval_min):
    squares = []
    for before, after in zip(frames, frames[lag:], strict=False):
        free = (before["id"] == after["id"]) & (after["free_s"] >= 60 * interval_min * lag - 0.01)
        squares.extend(((after["position_um"] - before["position_um"])[free] ** 2).sum(axis=1))
    return np.mean(squares)


def walk_msd_um2(lag_min, speed, persistence):
    return 2 * speed**2 * persistence * (lag_min - persistence * (1 - np.exp(-lag_min / persistence)))


@pytest.mark.parametrize(("speed", "persistence", "interval_min"), [(1, 10, 2), (0.4, 30, 7.5), (0.5, 1, 0.25)])
def test_speed_and_persistence_are_recovered(speed, persistence, interval_min):
    frames = movie(20000, 0.1, interval_min, 60, speed, persistence)
    lags = np.arange(1, 16)
    msd_um2 = [free_msd_um2(frames, lag, interval_min) for lag in lags]
    fitted, _ = curve_fit(walk_msd_um2, lags * interval_min, msd_um2, (1, 5), sigma=msd_um2, bounds=(0.01, 100))
    assert fitted[0] == pytest.approx(speed, rel=0.03)
    assert fitted[1] == pytest.approx(persistence, rel=0.1)


def test_the_walk_is_exact_even_when_a_step_outlasts_the_persistence():
    frames = movie(20000, 0.1, 2, 40, speed_um_per_min=0.5, persistence_min=0.5)
    assert free_msd_um2(frames, 1, 2) == pytest.approx(walk_msd_um2(2, 0.5, 0.5), rel=0.03)


def test_cells_touch_but_do_not_pass_through_each_other():
    nearest_um = min(pdist(cells["position_um"]).min() for cells in movie(500, 30, 5, 40))
    assert 8 < nearest_um < 30


@pytest.mark.parametrize("divides", [True, False])
def test_cells_start_spread_and_divide_only_if_they_may(divides):
    first, last = movie(600, 15, 120, 2, divides=divides)
    assert (first["spread"] == 1).all()
    assert (len(last) > len(first)) == last["parent"].any() == divides


def test_outlines_change_little_in_a_minute():
    rack = Rack(Experiment(kind="motility", interval="1min", size_px=256, seeding_pct=25, stage_jitter_um=0))
    truths = [rack.picture(Shot(rack.sites[0], number)).truth for number in range(8)]
    ids = [np.concatenate([[0], truth.cells["id"]])[truth.labels] for truth in truths]
    for before, after in pairwise(ids):
        assert 0.85 < (before == after)[(before > 0) | (after > 0)].mean() < 1
