"""Real images, played back as if they were being taken."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns

from phasewatch.drivers.files import IMAGE_SUFFIXES
from phasewatch.drivers.simulated.rack import Picture
from phasewatch.drivers.simulated.schedule import Shot, lay_out
from phasewatch.errors import UserError


class Replay:
    """The images directly in a folder as one site, one per round, in natural name order."""

    cell_line = "Unknown"
    magnification = None

    def __init__(self, folder: Path) -> None:
        try:
            found = [path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file()]
            shown = sorted(path for path in found if not path.name.startswith("."))
            self._paths = natsorted(shown, key=lambda path: path.name, alg=ns.IGNORECASE)
            listing = [(path.name, path.stat().st_size) for path in self._paths]
        except OSError as error:
            raise UserError(f"cannot replay {folder}: {error.strerror}") from None
        if not self._paths:
            raise UserError(f"cannot replay {folder}: it has no images ({', '.join(IMAGE_SUFFIXES)})")
        self.fingerprint = hashlib.sha256(ascii(listing).encode()).hexdigest()
        """Tells one set of images from another, wherever it lies."""
        self.sites = lay_out(vessels=1, wells=1, sites=1, field_um=0)
        self.round_count = len(self._paths)

    def skip(self, round_number: int) -> None:
        """Files can be read in any order, so there is nothing to catch up with."""

    def hold(self, shot: Shot) -> None:
        """Nor is there anything to keep."""

    def picture(self, shot: Shot) -> Picture:
        path = self._paths[shot.round]
        try:
            _, planes = cv2.imdecodemulti(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_UNCHANGED)
        except OSError as error:
            raise UserError(f"cannot replay {path}: {error.strerror}") from None
        except cv2.error:
            planes = []
        if not planes:
            raise UserError(f"cannot replay {path}: not a readable image")
        if len(planes) > 1:
            raise UserError(f"cannot replay {path}: it is a stack; save each plane as a file")
        if planes[0].dtype not in (np.uint8, np.uint16):
            raise UserError(f"cannot replay {path}: PNG cannot hold its {planes[0].dtype} pixels unchanged")
        return Picture(np.asarray(planes[0]))
