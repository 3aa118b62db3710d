"""Who is who, on masks that are drawn to order."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from phasewatch.errors import UserError
from phasewatch.recipes.packing import pack, unpack
from phasewatch.recipes.tracking.assignment import assign

STILL = [(40, 40, 14), (150, 35, 12), (255, 50, 16), (45, 255, 13), (250, 250, 15)]


def cell(x, y=150, r=15, **more):
    return {"x": x, "y": y, "r": r, **more}


def test_cells_that_share_a_mask_stay_two(discs, track):
    gaps = [30, 24, 18, 13, 12, 12, 12, 13, 18, 24]
    steps = track(
        discs([cell(150 + side * gap, wholeness=2 if gap < 15 else 1, mask=side * (gap > 15)) for side in (-1, 1)])
        for gap in gaps
    )
    assert steps.tracks() == [[1, 2]] * 10
    assert steps.column("x_px", 1) == pytest.approx(150 - np.array(gaps), abs=1.5)
    assert steps.column("x_px", 2) == pytest.approx(150 + np.array(gaps), abs=1.5)
    assert steps.column("in_contact", 1).tolist() == [gap < 15 for gap in gaps]
    assert np.isnan(steps.column("mean_intensity", 1)).tolist() == [gap < 15 for gap in gaps]


def test_fast_cells_that_pass_each_other_keep_their_ids(discs, track):
    steps = track(discs([(40 + 20 * frame, 142, 7), (260 - 20 * frame, 158, 7)]) for frame in range(12))
    assert steps.column("x_px", 1) == pytest.approx(40 + 20 * np.arange(12), abs=0.5)


def test_a_cell_that_is_briefly_in_two_pieces_stays_one(discs, track):
    whole = discs([cell(140, mask=0), cell(160, mask=0)])
    pieces = discs([cell(140, wholeness=0.7, intensity=80), cell(160, wholeness=0.7, intensity=120)])
    steps = track([whole] * 8 + [pieces] * 2 + [whole])
    assert steps.tracks() == [[1]] * 11
    assert steps[-1].points["total_distance_um"] == pytest.approx(0, abs=1e-6)
    assert (steps[8].points["mean_intensity"], steps[8].points["sd_intensity"]) == pytest.approx((100, 20), abs=3)


def test_a_piece_that_broke_off_for_long_is_not_kept_apart_afterwards(discs, track):
    whole, pieces = discs([cell(140, mask=0), cell(160, mask=0)]), discs([cell(140), cell(160)])
    assert track([whole] * 8 + [pieces] * 6 + [whole]).tracks()[-2:] == [[1, 2], [1]]


def test_cells_that_were_taken_for_one_part_without_a_division(discs, track):
    steps = track([discs([cell(140, mask=0), cell(160, mask=0)])] * 8 + [discs([cell(140), cell(160)])] * 4)
    assert steps.tracks()[-1] == [1, 2]
    assert steps[-1].points["parent"].tolist() == [0, 0]
    assert sum(steps.metric("divisions")) == 0


def test_daughters_get_new_ids_and_name_their_mother(discs, track):
    mother = [[cell(150, r=20)]] * 2 + [[cell(150, r=13, contrast=0.9)]] * 2
    daughters = [[cell(150 + side * gap, r=9, contrast=0.7) for side in (-1, 1)] for gap in (9, 12, 16)]
    steps = track(discs([*STILL, *cells]) for cells in mother + daughters)
    assert steps.tracks() == [[1, 2, 3, 4, 5, 6]] * 4 + [[1, 2, 3, 4, 5, 7, 8]] * 3
    assert steps[-1].points["parent"].tolist() == [0] * 5 + [6, 6]
    assert steps.metric("divisions") == [0, 0, 0, 0, 1, 0, 0]


def test_debris_that_lands_near_a_rounded_cell_is_no_daughter(discs, track):
    rounded, debris = cell(150, r=13, contrast=0.9), cell(196, r=10, contrast=0.7)
    steps = track(discs([*STILL, rounded, *extra]) for extra in ([], [], [debris], []))
    assert steps.metric("divisions") == [0] * 4


@pytest.mark.parametrize(("gap", "returns_as"), [(3, 6), (4, 7)])
def test_a_missed_cell_keeps_its_track_for_a_while(discs, track, gap, returns_as):
    steps = track(discs(STILL + extra) for extra in [[(150, 150, 15)]] * 3 + [[]] * gap + [[(156, 150, 15)]])
    assert steps.at(-1, 156, 150) == returns_as


def test_a_slight_mask_continues_a_track_but_starts_none(discs, track):
    steps = track(discs([cell(80, wholeness=known), cell(220, wholeness=0.2)]) for known in (1, 0.2, 0.2))
    assert steps.tracks() == [[1]] * 3


def test_the_maximum_speed_bounds_a_step(discs, track):
    frames = [discs([(100, 150, 10)]), discs([(140, 150, 10)])]
    assert track(frames, max_speed_um_per_min=4).tracks() == [[1], [1]]
    assert track(frames, max_speed_um_per_min=2).tracks() == [[1], [2]]


def test_doubtful_frames_that_lose_cells_are_bridged_until_they_are_the_rule(discs, track):
    sound, blurred = discs(STILL), discs(STILL[:2], flags=("out_of_focus",))
    assert track([sound, *[blurred] * 5, sound]).tracks() == [[1, 2, 3, 4, 5], *[[]] * 5, [1, 2, 3, 4, 5]]
    assert track([sound, *[blurred] * 7]).tracks()[-2:] == [[1, 2]] * 2
    assert track([sound, replace(sound, flags=("out_of_focus",))]).tracks()[-1] == [1, 2, 3, 4, 5]


def test_tracks_outlast_a_change_of_grid_or_of_frame_size(discs, track):
    regridded = track(discs(STILL, um_per_px=None, grid_side=side) for side in (300, 106, 424))
    binned = track([discs(STILL), discs(np.divide(STILL, 2), side=160, um_per_px=2.0)])
    assert regridded.tracks() + binned.tracks() == [[1, 2, 3, 4, 5]] * 5
    assert binned[-1].metrics["mean_speed_um_per_min"] < 0.05


def test_tracks_restart_when_frames_cannot_be_compared(discs, track):
    steps = track([discs(STILL, um_per_px=None), discs(STILL, side=320, um_per_px=None)])
    assert steps.tracks() == [[1, 2, 3, 4, 5], [6, 7, 8, 9, 10]]
    assert "tracks_restarted" in steps[1].flags


def test_a_state_of_another_format_is_refused(discs, track):
    state = unpack(track([discs(STILL)])[0].state)
    with pytest.raises(UserError, match="format 2"):
        track([discs(STILL)], state=pack(state | {"format": 2}))


def test_the_state_stops_growing(discs, track):
    sizes = [len(step.state) for step in track([discs([(30, 30, 10)], side=64)] * 300)]
    assert max(sizes) - sizes[140] < 10
    assert max(sizes) < 4000


@pytest.mark.parametrize("seed", range(5))
def test_the_assignment_is_the_best_there_is(seed):
    rng = np.random.default_rng(seed)
    gains = rng.uniform(0, 3, (40, 35)) ** 2 * (rng.random((40, 35)) < 0.07)
    cell_of = assign(*np.nonzero(gains), gains[gains > 0], *gains.shape)
    linked = np.flatnonzero(cell_of >= 0)
    assert len(set(cell_of[linked])) == len(linked)
    best = gains[linear_sum_assignment(gains, maximize=True)].sum()
    assert gains[linked, cell_of[linked]].sum() == pytest.approx(best, abs=0.02)


ANY_CELL = st.fixed_dictionaries(
    {
        **dict.fromkeys("xy", st.integers(-5, 65)),
        "r": st.integers(0, 25),
        "mask": st.integers(0, 8),
        "contrast": st.sampled_from([0, 1]),
        "wholeness": st.sampled_from([0.1, 0.5, 1, 2]),
    }
)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(ANY_CELL, max_size=10), min_size=2, max_size=6), st.sampled_from([None, 0, 600]))
def test_any_masks_give_a_sound_lineage(discs, track, frames, interval_s):
    last_seen, parents = {}, {}
    for frame, step in enumerate(track([discs(cells, side=60) for cells in frames], interval_s)):
        for number, parent in zip(step.points["track"].tolist(), step.points["parent"].tolist(), strict=True):
            assert parents.setdefault(number, parent) == parent
            assert number not in parents.values()
            assert parent == 0 or last_seen[parent] < frame
            last_seen[number] = frame
    assert all(list(parents.values()).count(mother) == 2 for mother in set(parents.values()) - {0})
