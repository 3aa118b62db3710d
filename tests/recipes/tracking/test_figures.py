"""The numbers, against motion that is known exactly."""

from pathlib import Path

import numpy as np
import pytest

from phasewatch.recipes.tracking import settings
from phasewatch.recipes.tracking.random_walk import fit_walks
from phasewatch.recipes.tracking.scoring import found_in, links_reproduced_pct, overlaps, score_tracks
from phasewatch.recipes.tracking.state import State

LAGS_MIN = np.array([2.0, 4, 6, 8, 12, 16, 24, 32, 48])
SPECKS = np.random.default_rng(0).uniform(0, 300, (12, 2))


def walk_msd(speed, persistence, noise):
    return 2 * speed**2 * persistence * (LAGS_MIN - persistence * (1 - np.exp(-LAGS_MIN / persistence))) + 4 * noise**2


def fit(msd):
    return [column[0] for column in fit_walks(LAGS_MIN, 100 * msd[None], np.full((1, len(msd)), 100))]


def test_a_corner_taken_at_uneven_times(discs, track):
    places, times_s = [(100, 100), (106, 100), (118, 100), (118, 108)], [0, 120, 360, 600]
    steps = track([discs([(*place, 15)], um_per_px=0.5) for place in places], times_s=times_s, moving_average_frames=2)
    nan = np.nan
    expected = {
        "x_um": [50, 53, 59, 59],
        "x_px": [100, 106, 118, 118],
        "displacement_um": [nan, 3, 6, 4],
        "velocity_x_um_per_min": [nan, 1.5, 1.5, 0],
        "velocity_y_um_per_min": [nan, 0, 0, 1],
        "speed_um_per_min": [nan, 1.5, 1.5, 1],
        "avg_speed_um_per_min": [nan, 1.5, 1.5, 1.25],
        "acceleration_um_per_min2": [nan, nan, 0, np.hypot(1.5, 1) / 4],
        "total_distance_um": [nan, 3, 9, 13],
        "straight_distance_um": [nan, 3, 9, np.hypot(9, 4)],
        "mean_speed_um_per_min": [nan, 1.5, 1.5, 1.3],
        "directionality": [nan, 1, 1, np.hypot(9, 4) / 13],
        "direction_autocorrelation": [nan, nan, 1, 0.5],
        "diffusion_um2_per_min": [nan] * 4,
    }
    for name, values in expected.items():
        assert steps.column(name, 1) == pytest.approx(values, abs=0.05, nan_ok=True), name
    for name, value in {"area_um2": np.pi * 7.5**2, "compactness": 1, "length_per_width": 1}.items():
        assert steps.column(name, 1) == pytest.approx(value, rel=0.08), name


@pytest.mark.parametrize(("um_per_px", "interval_s"), [(None, 600), (1.0, None), (None, None)])
def test_what_needs_a_missing_unit_is_left_empty(discs, track, um_per_px, interval_s):
    path = 150 + np.random.default_rng(0).normal(0, 2, (40, 2)).cumsum(axis=0)
    last = track([discs([(*place, 15)], um_per_px=um_per_px) for place in path], interval_s)[-1]
    assert last.points["track"].tolist() == [1]
    values = [(name, column[0]) for name, column in last.points.items()] + list(last.metrics.items())
    for name, value in values:
        empty = "_min" in name or name == "position_noise_um" or ("_um" in name and um_per_px is None)
        assert (value is None or np.isnan(value)) == empty, name


def test_debris_tells_directed_migration_from_drift(discs, track):
    rng = np.random.default_rng(0)
    places = np.mgrid[30:250:45, 30:250:45].reshape(2, -1).T + rng.uniform(-6, 6, (25, 2))
    paths = places + rng.normal((3, 0), 1.5, (8, 25, 2)).cumsum(axis=0)

    def movie(specks):
        return [discs([(x, y + 2 * t, 10) for x, y in at], specks + np.array([0, 2 * t])) for t, at in enumerate(paths)]

    def velocity(step):
        return [step.points[f"velocity_{axis}_um_per_min"].mean() for axis in "xy"]

    with_debris, clean, uncorrected = (
        track(movie(SPECKS)),
        track(movie(SPECKS[:0])),
        track(movie(SPECKS), max_drift_um=0),
    )
    assert (velocity(with_debris[-1]), with_debris[-1].flags) == (pytest.approx([0.3, 0], abs=0.07), ())
    assert (velocity(clean[-1]), clean[-1].flags) == (pytest.approx([0, 0], abs=0.03), ("drift_from_cells",))
    assert velocity(uncorrected[-1]) == pytest.approx([0.3, 0.2], abs=0.07)


def test_running_sums_give_the_msd_and_a_straight_path_no_persistence(discs, track):
    last = track([discs([(20 + 3 * frame, 40, 12)]) for frame in range(70)], 120)[-1]
    lags = State.from_bytes(last.state).lags
    assert lags.mean_lags == pytest.approx([*LAGS_MIN, 64, 96, 128])
    assert lags.squares / lags.pairs == pytest.approx((1.5 * lags.mean_lags) ** 2, rel=1e-3)
    assert last.points["walk_speed_um_per_min"] == pytest.approx(1.5, rel=0.02)
    assert np.isnan([last.points["persistence_min"], last.points["diffusion_um2_per_min"]]).all()


@pytest.mark.parametrize(("speed", "persistence", "noise"), [(1, 10, 0), (0.5, 30, 1), (3, 2, 0.5)])
def test_the_fit_recovers_an_exact_walk(speed, persistence, noise):
    *found, found_noise = fit(walk_msd(speed, persistence, noise))
    assert found == pytest.approx([speed, persistence, speed**2 * persistence / 2], rel=0.02)
    assert found_noise == pytest.approx(noise, abs=0.1)


def test_turns_between_frames_leave_only_the_diffusion_constant():
    assert fit(walk_msd(4, 0.3, 0.5))[:3] == pytest.approx([np.nan, np.nan, 2.4], rel=0.02, nan_ok=True)


def test_the_scores_count_a_swap_a_miss_and_a_merger():
    truth = np.array([[1, 1, 2, 2]])
    masks = [[5, 5, 6, 6], [5, 5, 6, 6], [6, 6, 5, 5], [5, 5, 0, 0], [5, 5, 5, 0]]
    frames = [overlaps(truth, np.array([mask])) for mask in masks]
    assert score_tracks(frames, [1, 2]) == pytest.approx((40, 60, 2))
    assert links_reproduced_pct(map(found_in, frames)) == 100 * 3 / 8


def test_the_manual_names_everything(motility):
    manual, assay = (Path(__file__).parents[3] / "docs" / "motility.md").read_text(encoding="utf-8"), motility.assay
    flags = [value for name, value in vars(settings).items() if name.isupper()]
    names = [*assay.metrics, *assay.point_metrics, *assay.track_metrics, *type(assay).model_fields, *flags]
    assert [name for name in names if f"`{name}`" not in manual] == []
