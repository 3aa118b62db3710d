"""What the demo shows: a live table on a terminal, and a line for each round elsewhere."""

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from rich.console import Console
from rich.live import Live
from rich.table import Table

from phasewatch.drivers.simulated.driver import SimulatedOptions
from phasewatch.service.cli.common import printable, table
from phasewatch.service.config import ConfigFile
from phasewatch.service.store import events
from phasewatch.service.store.database import open_reader

BARS = "▁▂▃▄▅▆▇█"
MAX_BARS = 29
REFRESH_S = 0.2


class Headline(NamedTuple):
    metric: str
    title: str
    form: str
    full_scale: float

    def text(self, value: float | None) -> str:
        return "?" if value is None else self.form.format(value)


HEADLINES = {
    "proliferation": Headline("confluency_pct", "confluency", "{:.0f}%", 100),
    "wound": Headline("wound_closure_pct", "closure", "{:.0f}%", 100),
    "motility": Headline("mean_speed_um_per_min", "speed", "{:.2f} um/min", 1),
}


class DemoScreen:
    def __init__(self, file: ConfigFile, on_finished: Callable[[], None] | None) -> None:
        self._store_path, self._on_finished = file.store_path, on_finished
        racks = {name: options for name, options in file.options.items() if isinstance(options, SimulatedOptions)}
        self._well_counts = {name: rack.vessels * rack.wells for name, rack in racks.items()}
        self._frame_count = sum(self._well_counts[name] * rack.round_count for name, rack in racks.items())
        self._curves = defaultdict[tuple[Headline, str], dict[float, float | None]](dict)
        """By headline and well: the value at each hour."""
        self._alerts: dict[str, str] = {}
        self._console = Console(markup=False, highlight=False, soft_wrap=True)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="demo screen")

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        seq, finished = 0, False
        with open_reader(self._store_path) as store, Live(console=self._console, auto_refresh=False) as live:
            while not self._stopping.wait(REFRESH_S):
                for event in events.events_after(store, seq, limit=10_000):
                    seq = event["seq"]
                    self._take(event)
                live.update(self._table(), refresh=True)
                if not finished and sum(map(len, self._curves.values())) >= self._frame_count:
                    finished = True
                    self._console.print("The experiments have ended.")
                    if self._on_finished:
                        self._on_finished()
        self._console.line()

    def _take(self, event: dict[str, Any]) -> None:
        well, hour = printable(f"{event['vessel']} {event.get('well')}"), event.get("elapsed_h")
        if event["kind"] == "alert":
            self._alerts[well] = event["name"] if event["state"] == "firing" else ""
            text = f"ALERT {event['name']} {event['state']}: {well}, {event['value']:.0f}% at {hour:g} h"
            self._console.print(text, style="bold yellow")
        elif event["kind"] == "result" and (headline := HEADLINES.get(event["recipe"])):
            self._curves[headline, well][event["elapsed_h"]] = (
                event[headline.metric] if event["status"] == "ok" else None
            )
            figures = [
                f"{name} {headline.text(curve[event['elapsed_h']])}"
                for (shown, name), curve in sorted(self._curves.items())
                if shown is headline and hour in curve
            ]
            if len(figures) == self._well_counts.get(event["instrument"]) and not self._console.is_terminal:
                self._console.print(f"{hour:5.1f} h {headline.title}: {', '.join(figures)}")

    def _table(self) -> Table:
        bars = BARS if self._console.encoding.startswith("utf") else "_.-=+*#@"
        rows = []
        for (headline, well), curve in sorted(self._curves.items()):
            values = [value for _, value in sorted(curve.items())]
            heights = (
                " " if value is None else bars[min(max(int(len(bars) * value / headline.full_scale), 0), len(bars) - 1)]
                for value in values[-MAX_BARS:]
            )
            latest = f"{headline.title} {headline.text(values[-1])}"
            rows.append([well, latest, "".join(heights), self._alerts.get(well)])
        return table(["well", "now", "so far", "alert"], rows)
