import cv2
import numpy as np
import pytest

from phasewatch.drivers.simulated.experiment import Experiment
from phasewatch.drivers.simulated.rack import Rack
from phasewatch.drivers.simulated.schedule import Shot


def pictures(hours, **settings):
    rack = Rack(Experiment(**{"kind": "scratch", "size_px": 256, "wound_width_um": 200} | settings))
    return [rack.picture(Shot(rack.sites[0], hour)) for hour in hours]


@pytest.mark.parametrize(
    ("speed_um_per_h", "settings"),
    [(10, {}), (20, {"wound_angle_deg": 30, "division": False}), (10, {"wound_angle_deg": 90, "seeding_pct": 50})],
)
def test_a_wound_of_the_set_width_closes_at_the_set_speed(speed_um_per_h, settings):
    hours = [*range(80 // speed_um_per_h), 160 // speed_um_per_h]
    *closing, closed = pictures(hours, edge_speed_um_per_h=speed_um_per_h, **settings)
    widths_um = [picture.wound.width_um for picture in closing]
    assert widths_um[0] == pytest.approx(200, rel=0.06)
    assert -np.polyfit(hours[:-1], widths_um, 1)[0] / 2 == pytest.approx(speed_um_per_h, rel=0.08)
    assert (np.diff(widths_um) < 0).all()
    assert (closing[0].closure_pct, closed.closure_pct, closed.wound.area_um2) == (0, 100, 0)


@pytest.mark.parametrize("angle_deg", [0, 30, -60])
def test_the_angle_is_clockwise_from_upright(angle_deg):
    [picture] = pictures([0], wound_angle_deg=angle_deg, wound_width_um=80)
    y_px, x_px = np.nonzero(picture.wound.mask)
    right, down = np.linalg.eigh(np.cov(x_px, y_px))[1][:, 1]
    assert np.degrees(np.arctan(-right / down)) == pytest.approx(angle_deg, abs=4)


def test_the_wound_is_the_bare_band_with_its_loose_cells():
    [picture] = pictures([1], size_px=400, wound_width_um=400)
    truth, wound = picture.truth, picture.wound
    loose = np.isin(truth.labels, 1 + np.flatnonzero(truth.cells["loose"]))
    assert wound.mask[loose].mean() > 0.95
    assert not (wound.mask & (truth.labels > 0) & ~loose).any()
    assert wound.mask[truth.labels == 0].mean() > 0.98
    assert wound.width_um == pytest.approx(wound.area_um2 / (400 * truth.view.um_per_px))


def test_gaps_in_a_sparse_sheet_are_no_wound():
    [picture] = pictures([0], seeding_pct=50)
    far = cv2.dilate(picture.wound.mask.astype(np.uint8), np.ones((31, 31))) == 0
    assert far.mean() > 0.3
    assert (picture.truth.labels[far] > 0).mean() == pytest.approx(0.5, abs=0.1)


def test_cells_crawl_into_the_wound_and_divide():
    first, last = pictures([0, 14])
    assert last.truth.confluency_pct > 99 and first.stage_um != last.stage_um
    _, before, after = np.intersect1d(first.truth.cells["id"], last.truth.cells["id"], return_indices=True)
    from_middle_px = [np.abs(seen.truth.centres_px[rows, 0] - 128) for seen, rows in ((first, before), (last, after))]
    assert np.median(np.subtract(*from_middle_px)) * first.truth.view.um_per_px > 60
    assert np.count_nonzero(last.truth.cells["parent"]) > 20


def test_a_scratch_in_an_empty_well_is_the_band_alone():
    first, later = pictures([0, 2], seeding_pct=0)
    assert first.wound.width_um - later.wound.width_um == pytest.approx(40, abs=4)
