"""Where trackers go wrong. Each case goes through the network."""

import numpy as np
import pytest

from phasewatch.recipes.recipe import Recipe

PLACES = np.array([(50, 55), (140, 45), (235, 70), (65, 150), (165, 135), (245, 175), (55, 245), (160, 235)], float)
SPECKS = np.array([(100, 95), (195, 25), (20, 105), (205, 215), (110, 195), (280, 120), (110, 280), (250, 255)], float)
BLANK = np.zeros((320, 320), np.uint8)


@pytest.fixture(scope="module")
def crawling(see, photograph):
    paths = PLACES + np.random.default_rng(0).normal(0, 2.5, (20, *PLACES.shape)).cumsum(axis=0)
    return [see(photograph(places, SPECKS, seed=frame)) for frame, places in enumerate(paths)]


@pytest.mark.parametrize(
    ("cells", "specks", "specks_move"),
    [(8, 0, False), (3, 0, False), (8, 8, True), (1, 8, True), (8, 8, False)],
    ids=["clean", "three cells", "debris", "one cell and debris", "dust in the optics"],
)
def test_a_jump_of_the_plate_is_no_speed(see, photograph, track, cells, specks, specks_move):
    shifts = [(20 * (frame >= 5), 15 * (frame >= 5)) for frame in range(3, 8)]
    steps = track(
        see(photograph(PLACES[:cells] + shift, SPECKS[:specks] + np.multiply(shift, specks_move), seed=frame))
        for frame, shift in enumerate(shifts)
    )
    assert steps.tracks() == [list(range(1, cells + 1))] * 5
    assert max(steps.metric("mean_speed_um_per_min")[1:]) < 0.07  # uncorrected, it is 2.5
    assert (steps[-1].metrics["drift_x_um"], steps[-1].metrics["drift_y_um"]) == pytest.approx((20, 15), abs=0.7)


def test_jitter_is_no_diffusion(see, photograph, track):
    rng = np.random.default_rng(0)
    frames = [see(photograph([80 + rng.normal(0, 1, 2)], side=160, seed=frame)) for frame in range(24)]
    last = track(frames, times_s=rng.uniform(200, 900, 24).cumsum())[-1].points
    assert last["track"].tolist() == [1]
    assert 0 <= last["diffusion_um2_per_min"][0] < 0.03  # steps alone suggest 0.11
    assert np.isnan(last["persistence_min"][0])


def test_restarts_change_nothing(crawling, track, motility):
    whole, state = track(crawling), None
    assert whole.tracks() == [list(range(1, 9))] * 20
    for lot in np.arange(20).reshape(4, 5):
        assay = Recipe.from_json(motility.to_json()).assay
        for frame in lot.tolist():
            step = assay.advance(state, crawling[frame], 600.0 * frame)
            state = step.state
            assert (state, step.metrics) == (whole[frame].state, whole[frame].metrics)
            np.testing.assert_equal(step.points, whole[frame].points)
            np.testing.assert_equal(step.mask, whole[frame].mask)


def test_tracks_start_after_a_blank_first_frame(crawling, see, track):
    steps = track([see(BLANK), *crawling[:3]])
    assert steps.tracks() == [[], *track(crawling[:3]).tracks()]
    assert set(steps[0].metrics.values()) == {None}


@pytest.mark.parametrize("frames", [1, 6])
def test_blank_frames_are_bridged(crawling, see, track, frames):
    steps, whole = track([*crawling[:3], *[see(BLANK)] * frames, crawling[3]]), track(crawling[:4])
    assert steps[3].flags == ("frame_bridged",)
    np.testing.assert_equal(steps[-1].mask, whole[-1].mask)
    speeds = steps[-1].points["speed_um_per_min"]
    assert speeds == pytest.approx(whole[-1].points["speed_um_per_min"] / (frames + 1))


@pytest.mark.parametrize("interval_s", [600, 7200, None])
def test_one_cell_leaves_as_another_enters_far_away(see, photograph, track, interval_s):
    places = [(260, 60), (285, 60), (310, 60), (10, 250), (35, 250), (60, 250)]
    steps = track([see(photograph([place])) for place in places], interval_s)
    assert steps.tracks() == [[1]] * 3 + [[2]] * 3
    assert steps[-1].points["parent"].tolist() == [0]


@pytest.mark.parametrize("interval_s", [60, 3600])
def test_frames_too_far_apart_are_flagged(see, photograph, track, motility, interval_s):
    rng = np.random.default_rng(0)
    steps = track([see(photograph(rng.uniform(30, 450, (20, 2)), side=480)) for _ in range(4)], interval_s)
    assert "frames_too_far_apart" in motility.assay.doubtful_flags
    for step in steps[1:]:
        assert "frames_too_far_apart" in step.flags
        assert step.metrics["mean_speed_um_per_min"] is step.metrics["divisions"] is None
        assert np.isnan([step.points["speed_um_per_min"], step.points["total_distance_um"]]).all()


@pytest.mark.parametrize("cells", [0, 3])
def test_dirt_is_not_tracked(see, draw, track, cells):
    steps = track([see(draw(cells=cells, specks=20)[0])] * 3)
    assert steps.metric("tracked_cells") == [cells] * 3


def test_intensity_is_that_of_the_image_under_the_mask(see, photograph, track):
    image = photograph(PLACES).astype(np.uint16) * 200
    (step,) = track([observation := see(image)])
    labels = observation.at_image_size(step.mask)
    pixels = [image[labels == number] for number in step.points["track"]]
    for name, measure in [("mean_intensity", np.mean), ("total_intensity", np.sum), ("sd_intensity", np.std)]:
        assert step.points[name] == pytest.approx([measure(values) for values in pixels], rel=1e-4)
    found = np.stack([step.points["x_px"], step.points["y_px"]], axis=1)
    assert np.linalg.norm(found[:, None] - PLACES, axis=2).min(axis=0).max() < 2
