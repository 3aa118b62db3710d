"""How far a scratch in a monolayer has closed."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from phasewatch.recipes.assay import Scene, Step
from phasewatch.recipes.flags import DOUBTFUL
from phasewatch.recipes.observation import Observation
from phasewatch.recipes.wound import flags
from phasewatch.recipes.wound.baseline import Baseline
from phasewatch.recipes.wound.follow import MIN_COVER_CONTRAST, Reading, follow
from phasewatch.recipes.wound.settings import WoundSettings
from phasewatch.recipes.wound.state import State
from phasewatch.recipes.wound.view import View, refined

FADED_GRAIN = 0.35
"""Of the last trusted frame's, both in grey levels and against the brightness: a change of exposure moves only one."""
MAX_FADED_FRAMES = 3
"""A change that lasts longer is how the series looks now."""


def _is_faded(grain: ArrayLike, usual: ArrayLike) -> bool:
    return bool(np.less(grain, np.multiply(FADED_GRAIN, usual)).all())


class Wound(WoundSettings):
    metrics = (
        "wound_area_um2",
        "wound_area_pct",
        "wound_closure_pct",
        "wound_width_um",
        "wound_confluence_pct",
        "relative_wound_density_pct",
    )
    stateful = True
    doubtful_flags = flags.DOUBTFUL

    def refine(self, observation: Observation, scene: Scene) -> Observation:
        return refined(observation, scene)

    def advance(self, state: bytes | None, observation: Observation, time_s: float | None) -> Step:
        before = State() if state is None else State.from_bytes(state)
        if not observation.measurable.any():
            return self._unmeasured(observation, before)
        view, trusted = View.of(observation), DOUBTFUL.isdisjoint(observation.flags)
        # The first frames have none before them to be judged by, so those that come after judge them.
        cleared = before.followed_frames <= MAX_FADED_FRAMES and _is_faded(before.grain, view.grain)
        if before.baseline is None or (trusted and (before.provisional or cleared)):
            if first := Baseline.find(observation, view, self):
                before = State(first, provisional=not trusted, late=state is not None)
            elif trusted and before.provisional:
                before = State()
        if (baseline := before.baseline) is None:
            return self._unmeasured(observation, before, flags.NO_WOUND_FOUND)

        found = [flags.LATE_BASELINE] if before.late else []
        if before.faded_frames < MAX_FADED_FRAMES and _is_faded(view.grain, before.grain):
            found.append(flags.FRAME_FADED)
            before, trusted = replace(before, faded_frames=before.faded_frames + 1), False
        reading = follow(before, baseline, observation, view, self)
        if isinstance(reading, str):
            return self._unmeasured(observation, before, reading, *found)
        after = before
        if trusted or before.provisional:
            followed = before.followed_frames + 1
            after = replace(reading.state, grain=np.array(view.grain), faded_frames=0, followed_frames=followed)
        metrics = self._metrics(baseline, reading, observation)
        return Step(metrics, reading.wound.view(np.uint8), (*reading.flags, *found), after.to_bytes())

    def _unmeasured(self, observation: Observation, state: State, *found: str) -> Step:
        return Step(dict.fromkeys(self.metrics), np.zeros(observation.cells.shape, np.uint8), found, state.to_bytes())

    def _metrics(self, baseline: Baseline, reading: Reading, observation: Observation) -> dict[str, float | None]:
        # Scaled to the first frame's field: a part that drifts out of view has not closed.
        area_px = reading.open_share * baseline.area_px
        metrics: dict[str, float | None] = dict.fromkeys(self.metrics)
        metrics["wound_area_pct"] = round(100 * area_px / baseline.field_px, 2)
        metrics["wound_closure_pct"] = round(100 * (1 - reading.open_share), 2)
        metrics["wound_confluence_pct"] = round(100 * reading.wound_cover, 2)
        if (contrast := reading.outer_cover - baseline.wound_cover) >= MIN_COVER_CONTRAST:
            gain = reading.wound_cover - baseline.wound_cover
            metrics["relative_wound_density_pct"] = round(100 * gain / contrast, 2)
        if baseline.um_per_px and observation.um_per_px:
            metrics["wound_area_um2"] = round(area_px * baseline.nominal_um_per_px**2, 1)
            metrics["wound_width_um"] = round(baseline.width_px(area_px) * baseline.nominal_um_per_px, 1)
        return metrics
