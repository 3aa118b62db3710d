"""From the stored state and the next observation to a step: which frames are tracked, and which are bridged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phasewatch.recipes import flags
from phasewatch.recipes.assay import Step
from phasewatch.recipes.observation import Observation
from phasewatch.recipes.tracking import settings as own
from phasewatch.recipes.tracking.cells import Cells
from phasewatch.recipes.tracking.motion import frame_metrics, record
from phasewatch.recipes.tracking.state import State
from phasewatch.recipes.tracking.table import Array
from phasewatch.recipes.tracking.tracker import follow

MAX_BRIDGED_FRAMES = 5
"""After that, doubtful or empty frames are how the series looks, and are tracked."""
USUAL_COUNT_CHANGE = 0.2
MIN_INTERVAL_MIN = 1e-5


def advance(
    stored: bytes | None,
    observation: Observation,
    time_s: float | None,
    settings: own.Tracking,
    metrics: Sequence[str],
    columns: Sequence[str],
) -> Step:
    state = State.from_bytes(stored) if stored else State.new(settings.moving_average_frames)
    state.frames += 1
    if _is_bridged(state, observation):
        return _bridge(state, observation, metrics, columns)
    # Cells at the border may have left, but the others do not all vanish at once.
    expects_cells = state.bridged < MAX_BRIDGED_FRAMES and np.any((state.tracks.missed == 0) & ~state.bodies.at_border)
    state.bridged = 0

    unit = np.array((0, 0) if observation.um_per_px else observation.image_shape, np.int64)
    restarted = bool(state.last_track) and not np.array_equal(unit, state.unit)
    if restarted:
        state = replace(State.new(settings.moving_average_frames), last_track=state.last_track, frames=state.frames)
    state.unit = unit
    state.sound_masks = int(observation.cells.max()) if flags.DOUBTFUL.isdisjoint(observation.flags) else 0

    timed = time_s is not None
    time = float(state.frames) if time_s is None else time_s / 60
    time = max(time, state.tracks.seen_at.max(initial=-np.inf) + MIN_INTERVAL_MIN)
    followed = follow(state, Cells.of(observation), time, settings, calibrated=timed and bool(observation.um_per_px))
    if stored and expects_cells and not len(followed.cells):
        return _bridge(replace(State.from_bytes(stored), frames=state.frames), observation, metrics, columns)
    points = record(state, followed, time, timed=timed)
    track_of_number: Array = np.insert(points["track"], 0, 0)
    raised = {
        own.FRAMES_TOO_FAR_APART: followed.too_far_apart,
        own.TRACKS_RESTARTED: restarted,
        own.DRIFT_FROM_CELLS: followed.drift_from_cells,
    }
    return Step(
        {name: _plain(value) for name, value in frame_metrics(state, followed, points, timed=timed).items()},
        track_of_number.take(followed.cells.labels),
        tuple(flag for flag, found in raised.items() if found),
        state.to_bytes(),
        points,
    )


def _bridge(state: State, observation: Observation, metrics: Sequence[str], columns: Sequence[str]) -> Step:
    state.bridged += bool(observation.measurable.any())
    points = {name: np.zeros(0, np.int32) for name in ("track", "parent")} | dict.fromkeys(columns, np.zeros(0))
    nothing = np.zeros_like(observation.cells)
    return Step(dict.fromkeys(metrics), nothing, (own.FRAME_BRIDGED,), state.to_bytes(), points)


def _is_bridged(state: State, observation: Observation) -> bool:
    """A doubtful frame is still tracked if it shows about as many cells as a sound one before it."""
    if not observation.measurable.any() or flags.DARK in observation.flags:
        return True
    if flags.DOUBTFUL.isdisjoint(observation.flags) or state.bridged >= MAX_BRIDGED_FRAMES:
        return False
    before = state.sound_masks
    return before > 0 and abs(int(observation.cells.max()) - before) > USUAL_COUNT_CHANGE * before


def _plain(value: float) -> float | None:
    if isinstance(value, int):
        return value
    return round(float(value), 4) + 0.0 if np.isfinite(value) else None
