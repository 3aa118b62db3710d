"""What an assay is: the light, time-ordered step from observations to metrics."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from phasewatch.recipes.observation import Observation
from phasewatch.settings import Settings


@dataclass(frozen=True)
class Step:
    """What an assay makes of one frame."""

    metrics: Mapping[str, float | None]
    """None for what cannot be measured."""
    mask: NDArray[np.integer]
    """What the metrics were taken from, on the observation's grid."""
    flags: tuple[str, ...] = ()
    """The assay's own flags, beyond the observation's."""
    state: bytes | None = None
    """What the next frame of the series needs. Plain data: it is stored."""


class Assay(Settings):
    """The `[settings]` table of a recipe, and the code that applies them. One module of `assays` defines one."""

    metrics: ClassVar[tuple[str, ...]]
    """Names of the metrics, with their units. Each is a column of the view `results`."""
    needs_cells: ClassVar[bool] = False
    """Whether the mask must be partitioned into single cells."""
    stateful: ClassVar[bool] = False
    """Whether a frame's result depends on earlier frames."""

    def advance(self, state: bytes | None, observation: Observation, time_s: float | None) -> Step:
        """Measure the next frame of a series.

        Must depend on its arguments alone: after a late frame it is called again on stored observations. `state` is
        None for the first frame. `time_s` has an arbitrary origin, and is None where frames carry no time.
        """
        raise NotImplementedError
