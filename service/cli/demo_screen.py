"""What the demo shows: a live table on a terminal, and a line for each round elsewhere."""

import threading
from collections.abc import Callable
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.table import Table

from phasewatch.drivers.simulated.driver import SimulatedOptions
from phasewatch.service.cli.common import printable, table
from phasewatch.service.config import ConfigFile
from phasewatch.service.store import events
from phasewatch.service.store.database import open_reader

BARS = "▁▂▃▄▅▆▇█"
REFRESH_S = 0.2


class DemoScreen:
    def __init__(self, file: ConfigFile, on_finished: Callable[[], None] | None) -> None:
        self._store_path, self._on_finished = file.store_path, on_finished
        experiment = next(options for options in file.options.values() if isinstance(options, SimulatedOptions))
        self._well_count, self._round_count = experiment.vessels * experiment.wells, experiment.round_count
        self._confluency_by_hour: dict[float, dict[str, float | None]] = {}
        self._cell_counts: dict[str, int] = {}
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
                frames = sum(map(len, self._confluency_by_hour.values()))
                if not finished and frames >= self._well_count * self._round_count:
                    finished = True
                    self._console.print(
                        "The experiment has ended." + ("" if self._on_finished else " Ctrl-C stops the demo.")
                    )
                    if self._on_finished:
                        self._on_finished()

    def _take(self, event: dict[str, Any]) -> None:
        well = printable(f"{event['vessel']} {event.get('well')}")
        if event["kind"] == "alert":
            self._alerts[well] = f"{event['name']} {event['state']}"
            text = f"{event['value']:.0f}% at {event['elapsed_h']:g} h"
            self._console.print(f"ALERT {self._alerts[well]}: {well}, {text}", style="bold yellow")
        elif event["kind"] == "result" and event["cell_count"] is not None:
            self._cell_counts[well] = event["cell_count"]
        elif event["kind"] == "result" and event["recipe"] == "proliferation":
            wells = self._confluency_by_hour.setdefault(event["elapsed_h"], {})
            wells[well] = event["confluency_pct"] if event["status"] == "ok" else None
            if len(wells) == self._well_count and not self._console.is_terminal:
                figures = ", ".join(f"{name} {_percent(value)}" for name, value in sorted(wells.items()))
                self._console.print(f"{event['elapsed_h']:3g} h confluency: {figures}")

    def _table(self) -> Table:
        curves: dict[str, list[float | None]] = {}
        for _, wells in sorted(self._confluency_by_hour.items()):
            for well, value in wells.items():
                curves.setdefault(well, []).append(value)
        rows = [
            [well, _percent(curve[-1]), self._cell_counts.get(well), self._bars(curve), self._alerts.get(well)]
            for well, curve in sorted(curves.items())
        ]
        return table(["well", "confluency", "cells", f"0 to {max(self._confluency_by_hour, default=0):g} h", ""], rows)

    def _bars(self, curve: list[float | None]) -> str:
        bars = BARS if self._console.encoding.startswith("utf") else "_.-=+*#@"
        return "".join(" " if value is None else bars[min(int(value / 12.5), 7)] for value in curve)


def _percent(value: float | None) -> str:
    return "?" if value is None else f"{value:.0f}%"
