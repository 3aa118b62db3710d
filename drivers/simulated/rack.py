"""The incubator: living cultures under a microscope, and the climate that they grow in."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from phasewatch.drivers.layouts.biostation_ct import UM_PER_PX
from phasewatch.drivers.protocol import Reading
from phasewatch.drivers.simulated.culture import CellLine, Cells, Culture
from phasewatch.drivers.simulated.experiment import HOUR_S, Experiment, Mishap
from phasewatch.drivers.simulated.optics import Optics, Substrate, photograph
from phasewatch.drivers.simulated.outlines import Outlines, View, trace
from phasewatch.drivers.simulated.schedule import Shot, Site, Stream, chance, lay_out

MARGIN_UM = 70.0  # cultures extend past the field, so that cells come and go
STAGE_JITTER_UM = 1.0
LOST_FOCUS_UM = 9.0


@dataclass(frozen=True, slots=True)
class Picture:
    """An image, with its truth if that is known."""

    pixels: NDArray[np.uint8 | np.uint16]
    truth: Outlines | None = None


class Rack:
    """Vessels with one culture at every site. Nothing is stored: any frame follows from the settings alone."""

    cell_line = "Simulated"

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._um_per_px = UM_PER_PX[experiment.magnification]
        field_um = experiment.size_px * self._um_per_px
        self._side_um = field_um + 2 * MARGIN_UM
        self._cultures: dict[Site, Culture] = {}
        self._held: dict[Shot, Cells] = {}
        self.sites = lay_out(experiment.vessels, experiment.wells, experiment.sites, field_um)
        self.round_count = experiment.round_count
        self.magnification: int | None = experiment.magnification

    def skip(self, round_number: int) -> None:
        """Let a round pass without pictures."""
        for site in self.sites:
            self._cells(Shot(site, round_number))

    def hold(self, shot: Shot) -> None:
        """Keep the cells as they are at `shot`, for a picture that is asked for after later ones."""
        self._held[shot] = self._cells(shot)

    def picture(self, shot: Shot) -> Picture:
        """Take `shot`. Those of one site must come in time order, unless they were held."""
        experiment = self._experiment
        cells = self._held.pop(shot) if shot in self._held else self._cells(shot)
        rng = chance(experiment.seed, Stream.CAMERA, *shot.site.key, shot.round)
        x_um, y_um = rng.normal(MARGIN_UM, STAGE_JITTER_UM, 2).tolist()
        view = View((x_um, y_um), experiment.size_px, self._um_per_px)
        truth = trace(cells, shot.round * experiment.interval_s, view)
        substrate = Substrate.random(self._side_um, chance(experiment.seed, Stream.SUBSTRATE, *shot.site.key))
        optics = Optics(defocus_um=LOST_FOCUS_UM if shot.mishap == Mishap.LOST_FOCUS else 0)
        return Picture(photograph(truth, substrate, optics, rng), truth)

    def _cells(self, shot: Shot) -> Cells:
        if shot.site not in self._cultures:
            self._cultures[shot.site] = self._seed(shot.site)
        return self._cultures[shot.site].cells_at(shot.round * self._experiment.interval_s)

    def _seed(self, site: Site) -> Culture:
        experiment, (vessel, well, _) = self._experiment, site.key
        pipetting = chance(experiment.seed, Stream.VESSEL, vessel).uniform(0.85, 1.15)
        pipetting *= chance(experiment.seed, Stream.WELL, vessel, well).uniform(0.88, 1.12)
        rng = chance(experiment.seed, Stream.CULTURE, *site.key)
        return Culture(CellLine(experiment.doubling_time_s), self._side_um, experiment.seeding_pct * pipetting, rng)


def climate(seed: int, elapsed_s: float, time: datetime) -> Reading:
    """37 °C and 5% CO2, with a controller's slow swing, recovering from the door that was opened to load the rack."""
    noise = chance(seed, Stream.CLIMATE, round(elapsed_s)).standard_normal(3).tolist()
    swing = math.sin(2 * math.pi * elapsed_s / (17 * HOUR_S))
    door = math.exp(-elapsed_s / HOUR_S)
    return Reading(
        time,
        temperature_c=round(37 + 0.05 * swing - 0.2 * door + 0.02 * noise[0], 2),
        co2_pct=round(5 - 0.03 * swing - 0.1 * door + 0.02 * noise[1], 2),
        humidity_pct=round(94 - 0.5 * swing - 2.5 * door + 0.3 * noise[2], 1),
    )
