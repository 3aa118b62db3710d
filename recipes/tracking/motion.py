"""The figures of each cell, of its track so far, and of the frame. Lengths need µm, and rates a time, or are NaN."""

import numpy as np

from phasewatch.recipes.tracking.random_walk import fit_pooled_walk, fit_walks
from phasewatch.recipes.tracking.state import AVERAGED, State, Tracks
from phasewatch.recipes.tracking.table import Array, length, ratio
from phasewatch.recipes.tracking.tracker import Followed

FITTED_SHARE = 0.25
"""Of a track's duration: longer lags have too few independent pairs."""
MIN_FITTED_STEPS = 3.3
MIN_POINTS_FOR_DIFFUSION, MIN_POINTS_FOR_WALK = 8, 17
MIN_POOLED_PAIRS = 100


def record(state: State, followed: Followed, time: float, *, timed: bool) -> dict[str, Array]:
    """Add this frame to the tracks' sums, and return the columns of its points."""
    cells, count = followed.cells, len(followed.cells)
    tracks = state.tracks.take(np.s_[:count])  # a view
    um, minute = 1.0 if cells.observation.um_per_px else np.nan, 1.0 if timed else np.nan
    position = state.bodies.position[:count]
    step, velocity = length(followed.moves), followed.moves / followed.elapsed[:, None]
    acceleration = length(velocity - tracks.velocity) / ((followed.elapsed + tracks.step_time) / 2)
    _add_steps(tracks, followed, velocity)

    long, wide = cells.shapes.axes()
    pixels, mean_intensity, sd_intensity = cells.intensity.T
    points = {
        "track": tracks.track,
        "parent": tracks.parent,
        "x_um": position[:, 0] * um,
        "y_um": position[:, 1] * um,
        "x_px": cells.bodies.position[:, 0] / cells.image_px,
        "y_px": cells.bodies.position[:, 1] / cells.image_px,
        "displacement_um": step * um,
        "velocity_x_um_per_min": velocity[:, 0] * um / minute,
        "velocity_y_um_per_min": velocity[:, 1] * um / minute,
        "speed_um_per_min": length(velocity) * um / minute,
        "acceleration_um_per_min2": acceleration * um / minute,
        "area_um2": cells.bodies.area.astype(float) * um,
        "compactness": cells.shapes.compactness(),
        "length_per_width": long / wide,
        "mean_intensity": mean_intensity,
        "total_intensity": mean_intensity * pixels,
        "sd_intensity": sd_intensity,
        "in_contact": cells.in_contact().astype(np.int8),
        "cut_by_border": cells.bodies.at_border.astype(np.int8),
    }
    tracks.recent[:, 1:] = tracks.recent[:, :-1]
    tracks.recent[:, 0] = np.stack([points[name] for name in AVERAGED], axis=1)
    averages = ratio(np.nansum(tracks.recent, axis=1, dtype=float), np.isfinite(tracks.recent).sum(axis=1))
    points |= {f"avg_{name}": column for name, column in zip(AVERAGED, averages.T, strict=True)}

    measured = np.where(tracks.path_time > 0, um, np.nan)
    points |= {
        "total_distance_um": tracks.path * measured,
        "straight_distance_um": length(tracks.net) * measured,
        "mean_speed_um_per_min": ratio(tracks.path, tracks.path_time) * um / minute,
        "directionality": np.minimum(ratio(length(tracks.net), tracks.path), 1),
        "direction_autocorrelation": ratio(*tracks.turns.T.astype(float)),
    }
    if followed.too_far_apart:
        state.tracks.history[:] = np.nan
    positions = np.full((len(state.tracks), 2), np.nan)
    positions[:count][followed.exact] = position[followed.exact]
    state.lags.add(state.tracks, positions, time)
    return points | _walks(state, count, um * minute)


def _add_steps(tracks: Tracks, followed: Followed, velocity: Array) -> None:
    cosine = ratio((velocity * tracks.velocity).sum(axis=1), length(velocity) * length(tracks.velocity))
    turned, moved = np.isfinite(cosine), np.isfinite(velocity[:, 0])
    tracks.turns[turned, 0] += cosine[turned].clip(-1, 1)
    tracks.turns[turned, 1] += 1
    tracks.path[moved] += length(followed.moves[moved])
    tracks.path_time[moved] += followed.elapsed[moved]
    tracks.net[moved] += followed.moves[moved]
    tracks.velocity[:], tracks.step_time[:] = velocity, followed.elapsed


def _walks(state: State, count: int, unit: float) -> dict[str, Array]:
    tracks, lags = state.tracks.take(np.s_[:count]), state.lags.mean_lags
    longest = tracks.path_time * np.maximum(FITTED_SHARE, MIN_FITTED_STEPS / np.maximum(tracks.points - 1, 1))
    fitted = (lags <= 1.01 * longest[:, None]) & (tracks.points >= MIN_POINTS_FOR_DIFFUSION)[:, None]
    long_unit = np.where(tracks.points >= MIN_POINTS_FOR_WALK, unit, np.nan)
    walk = fit_walks(lags, tracks.squares * fitted, tracks.pairs * fitted)
    return {
        "diffusion_um2_per_min": walk.diffusion * unit,
        "walk_speed_um_per_min": walk.speed * long_unit,
        "persistence_min": walk.persistence * long_unit,
        "position_noise_um": walk.noise * long_unit,
    }


def frame_metrics(state: State, followed: Followed, points: dict[str, Array], *, timed: bool) -> dict[str, float]:
    um = 1.0 if followed.cells.observation.um_per_px else np.nan
    speeds = points["speed_um_per_min"]
    known = np.isfinite(speeds)
    if (exact := known & followed.exact & followed.was_exact).any():
        known = exact
    lags = state.lags
    fitted = (lags.pairs >= MIN_POOLED_PAIRS) & timed & (not followed.too_far_apart)
    walk = fit_pooled_walk(lags.mean_lags, lags.squares * fitted, lags.pairs * fitted)
    return {
        "tracked_cells": len(speeds),
        "mean_speed_um_per_min": speeds[known].mean() if known.any() else np.nan,
        "divisions": np.nan if followed.too_far_apart else followed.divisions,
        "in_contact_pct": 100 * points["in_contact"].mean() if len(speeds) else np.nan,
        "drift_x_um": state.drift[0] * um,
        "drift_y_um": state.drift[1] * um,
        "pooled_speed_um_per_min": walk.speed[0] * um,
        "pooled_persistence_min": walk.persistence[0] * um,
        "pooled_diffusion_um2_per_min": walk.diffusion[0] * um,
    }
