"""How much of the field the cells cover."""

import numpy as np

from phasewatch.recipes.assay import Assay, Step
from phasewatch.recipes.observation import Observation


class Proliferation(Assay):
    metrics = ("confluency_pct", "cell_area_um2")

    def advance(self, state: bytes | None, observation: Observation, time_s: float | None) -> Step:
        mask = (observation.cells > 0).view(np.uint8)
        metrics: dict[str, float | None] = dict.fromkeys(self.metrics)
        if measurable_px := int(np.count_nonzero(observation.measurable)):
            cell_px = int(np.count_nonzero(mask))
            metrics["confluency_pct"] = round(100 * cell_px / measurable_px, 2)
            if px_um2 := observation.grid_px_um2:
                metrics["cell_area_um2"] = round(cell_px * px_um2, 1)
        return Step(metrics, mask)
