"""How many cells there are, how dense and how large."""

import numpy as np

from phasewatch.recipes.assay import Assay, Step
from phasewatch.recipes.observation import Observation

UM2_PER_CM2 = 1e8


class Count(Assay):
    metrics = ("cell_count", "cells_per_cm2", "mean_cell_area_um2")
    needs_cells = True

    def advance(self, state: bytes | None, observation: Observation, time_s: float | None) -> Step:
        metrics: dict[str, float | None] = dict.fromkeys(self.metrics)
        if measurable_px := int(np.count_nonzero(observation.measurable)):
            metrics["cell_count"] = count = int(observation.cells.max())
            if px_um2 := observation.grid_px_um2:
                # A cut cell is shared with the next field, so it counts as half.
                in_field = count - len(observation.cut_cells()) / 2
                metrics["cells_per_cm2"] = round(in_field * UM2_PER_CM2 / (measurable_px * px_um2), 1)
                if count:
                    cell_px = int(np.count_nonzero(observation.cells))
                    metrics["mean_cell_area_um2"] = round(cell_px * px_um2 / in_field, 1)
        return Step(metrics, observation.cells)
