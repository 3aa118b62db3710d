"""Unrelated images: each is a vessel of its own."""

from pathlib import PurePosixPath

from phasewatch.drivers.layout import Layout
from phasewatch.drivers.protocol import Clock, Identity, Stamp
from phasewatch.drivers.wells import FLASK_WELL


class Stills(Layout):
    def identify(self, file: PurePosixPath, stamp: Stamp) -> Identity:
        return self.identity(vessel=str(file), folders=(), well=FLASK_WELL, site="1", clock=Clock.INDEX, position=0)
