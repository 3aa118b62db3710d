"""Frames that cannot be trusted must give no figures, and must not spoil those of later frames."""

import numpy as np
import pytest

FAR = "frames_too_far_apart"


def scattered(rng, count, radius=13):
    cells = []
    while len(cells) < count:
        place = rng.uniform(25, 275, 2)
        if all(np.hypot(*(place - other[:2])) > 3 * radius for other in cells):
            cells.append((*place, radius))
    return np.array(cells)


@pytest.mark.parametrize("count", [3, 4, 6, 8, 12])
def test_few_cells_placed_at_random_give_no_speed(discs, track, count):
    rng = np.random.default_rng(count)
    steps = track(discs(scattered(rng, count)) for _ in range(21))
    assert [step.flags for step in steps[1:]] == [(FAR,)] * 20
    assert set(steps.metric("mean_speed_um_per_min")) == {None}


@pytest.mark.parametrize("bad_steps", [1, 5])
@pytest.mark.parametrize("count", [4, 12])
def test_good_steps_after_bad_ones_are_measured(discs, track, count, bad_steps):
    rng = np.random.default_rng(0)
    frames = [scattered(rng, count) for _ in range(bad_steps + 1)]
    move = 5 * np.stack([np.cos(np.arange(count) * 2.4), np.sin(np.arange(count) * 2.4), np.zeros(count)], axis=1)
    steps = track(map(discs, [*frames, frames[-1] + move, frames[-1], frames[-1] + move]))
    assert [FAR in step.flags for step in steps[1:]] == [True] * bad_steps + [False] * 3
    assert steps.metric("mean_speed_um_per_min")[-3:] == pytest.approx([0.5] * 3, abs=0.03)


def test_sparse_cells_may_outrun_their_masks(discs, track):
    start = np.array([(40, 40, 6), (260, 40, 6), (260, 260, 6), (40, 260, 6)])
    move = np.array([(15, 0, 0), (0, 15, 0), (-15, 0, 0), (0, -15, 0)])
    steps = track(discs(start + frame % 2 * move) for frame in range(6))
    assert steps.metric("mean_speed_um_per_min")[1:] == pytest.approx([1.5] * 5, abs=0.03)


@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("shift", [(0, 0), (20, -10)])
def test_specks_that_agree_by_chance_are_no_drift(discs, track, count, shift):
    rng = np.random.default_rng(0)
    before, now = rng.uniform(0, 300, (2, 36, 2))
    now[:20], now[20:24] = before[:20] + shift, before[20:24] + np.array((-90, -52))
    first, second = scattered(rng, count), scattered(rng, count)
    last = track(discs(*frame, grid_side=120) for frame in [(first, before), (second, now), (second, now)])[-1]
    assert last.flags == ()
    assert (last.metrics["drift_x_um"], last.metrics["drift_y_um"]) == pytest.approx(shift, abs=0.1)


@pytest.mark.parametrize("seen", [[], [{"x": 20, "y": 20, "r": 4, "wholeness": 0.1}]], ids=["nothing", "debris"])
def test_frames_that_suddenly_show_no_cells_are_bridged(discs, track, seen):
    frames = [[], [(150, 150, 12)], *[seen] * 5, [(156, 150, 12)]]
    steps = track(map(discs, frames))
    assert [step.flags for step in steps] == [(), (), *[("frame_bridged",)] * 5, ()]
    assert steps.metric("tracked_cells") == [0, 1, *[None] * 5, 1]
    assert steps[-1].metrics["mean_speed_um_per_min"] == pytest.approx(0.1, abs=0.005)


def test_an_emptied_field_is_believed(discs, track):
    washed = track(map(discs, [[(150, 150, 12)], *[[]] * 12]))
    assert washed.metric("tracked_cells") == [1, *[None] * 5, *[0] * 7]
    left = track(map(discs, [[(280, 150, 12)], [(295, 150, 12)], []]))
    assert left.metric("tracked_cells") == [1, 1, 0]
