"""Drivers by the name that a configuration gives them."""

import os
from collections.abc import Collection
from itertools import islice
from pathlib import Path, PurePosixPath

from phasewatch.drivers.folder import FolderDriver
from phasewatch.drivers.layouts import LAYOUTS
from phasewatch.drivers.options import FolderOptions
from phasewatch.drivers.protocol import Driver
from phasewatch.drivers.simulated.driver import SimulatedDriver, SimulatedOptions
from phasewatch.settings import suggest

SIMULATED = "simulated"
UNKNOWN_LAYOUT = "series"
FILES_TO_RECOGNISE = 5000


def driver_name(spelt: str) -> str:
    """The driver that `spelt` names, or ValueError."""
    name = spelt.strip().lower().replace("_", "-").replace(" ", "-")
    if name not in (names := [*LAYOUTS, SIMULATED]):
        raise ValueError(f"unknown driver {spelt!r}; {suggest(name, names)}")
    return name


def options_of(name: str) -> type[FolderOptions]:
    return SimulatedOptions if name == SIMULATED else LAYOUTS[name].Options


def can_watch(name: str) -> bool:
    return name == SIMULATED or LAYOUTS[name].watchable


def open_driver(name: str, options: FolderOptions, exclude: Collection[Path] = ()) -> Driver:
    if isinstance(options, SimulatedOptions):
        return SimulatedDriver(options)
    return FolderDriver(LAYOUTS[name](options), exclude)


def recognise(folder: Path) -> str:
    """The name of the driver for the files in `folder`."""
    found = (PurePosixPath(name) for _, _, names in os.walk(folder) for name in sorted(names, key=len))
    files = list(islice(found, FILES_TO_RECOGNISE))
    return next((name for name, layout in LAYOUTS.items() if layout.recognises(files)), UNKNOWN_LAYOUT)
