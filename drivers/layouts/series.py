"""Images in no known layout: each folder is one series, in natural name order."""

from pathlib import PurePosixPath

from natsort import natsorted, ns

from phasewatch.drivers.files import why_not_an_image
from phasewatch.drivers.layout import Layout
from phasewatch.drivers.options import FolderOptions
from phasewatch.drivers.protocol import Clock, Identity, Stamp
from phasewatch.drivers.wells import FLASK_WELL


class Series(Layout):
    watchable = False

    def __init__(self, options: FolderOptions) -> None:
        super().__init__(options)
        self._order: dict[PurePosixPath, int] = {}

    def identify(self, file: PurePosixPath, stamp: Stamp) -> Identity:
        if file not in self._order:
            names = sorted(path.name for path in (self.root / file.parent).iterdir() if not why_not_an_image(path.name))
            self._order = {file.parent / name: at for at, name in enumerate(natsorted(names, alg=ns.IGNORECASE))}
        vessel = "/".join(file.parent.parts) or self.root.name
        return self.identity(
            vessel=vessel,
            folders=file.parent.parts,
            well=FLASK_WELL,
            site="1",
            clock=Clock.INDEX,
            position=self._order[file],
        )
