from collections import Counter

import numpy as np
import pytest

from phasewatch.drivers.simulated.culture import CellLine, Culture

HOUR_S = 3600


def culture(side_um, seeding_pct, doubling_h=20):
    return Culture(CellLine(doubling_h * HOUR_S), side_um, seeding_pct, np.random.default_rng(1))


@pytest.mark.parametrize("doubling_h", [12, 30])
def test_sparse_cells_double_in_the_set_time(doubling_h):
    growing = culture(4000, 2, doubling_h)
    seeded = len(growing.cells_at(0))
    doublings = np.log2(len(growing.cells_at(2 * doubling_h * HOUR_S)) / seeded)
    assert doublings == pytest.approx(2, rel=0.04)


def test_contact_stops_growth():
    growing = culture(400, 50, doubling_h=10)
    seeded, full, later = (len(growing.cells_at(hours * HOUR_S)) for hours in (0, 60, 80))
    assert 2 * seeded < full <= later < 1.1 * full


def test_looking_changes_nothing():
    watched = culture(500, 30)
    for elapsed_s in range(0, 36000, 777):
        watched.cells_at(elapsed_s)
    np.testing.assert_array_equal(watched.cells_at(36000), culture(500, 30).cells_at(36000))
    with pytest.raises(ValueError, match="already past"):
        watched.cells_at(0)


def test_ids_never_jump_or_return_and_mothers_leave_two_daughters():
    growing = culture(600, 20)
    before, ended, daughters = {}, set(), Counter()
    for elapsed_s in range(0, 24 * HOUR_S, 600):
        cells = growing.cells_at(elapsed_s)
        now = dict(zip(cells["id"].tolist(), cells["position_um"], strict=True))
        assert len(now) == len(cells) and not now.keys() & ended
        assert all(np.hypot(*(now[cell] - before[cell])) < 12 for cell in now.keys() & before.keys())
        daughters.update(cell["parent"] for cell in cells if cell["parent"] and cell["id"] not in before)
        ended |= before.keys() - now.keys()
        before = now
    assert len(daughters) > 30 and set(daughters.values()) == {2}
    assert not daughters.keys() & before.keys()


def test_lone_cells_walk_at_the_set_speed_and_persist():
    growing = culture(10000, 0.5, doubling_h=1000)
    looks = [growing.cells_at(hours * HOUR_S) for hours in (6, 6.5, 16)]
    stayed = list(set.intersection(*(set(cells["id"]) for cells in looks)))
    now, soon, later = (cells["drift_um_per_s"][np.isin(cells["id"], stayed)] * HOUR_S for cells in looks)
    assert np.sqrt((now**2).sum(axis=1).mean()) == pytest.approx(growing.line.speed_um_per_h, rel=0.1)
    assert np.corrcoef(now.ravel(), soon.ravel())[0, 1] > 0.5
    assert abs(np.corrcoef(now.ravel(), later.ravel())[0, 1]) < 0.15
