"""One module for each way that instruments name and arrange their files."""

from phasewatch.discovery import subclasses_by_module
from phasewatch.drivers.layout import Layout

LAYOUTS = {name.replace("_", "-"): layout for name, layout in subclasses_by_module(__name__, Layout).items()}
