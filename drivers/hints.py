"""File system events, gathered as hints of where to look. Losing any costs time, never a frame."""

import logging
import os
import threading
import warnings
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from phasewatch.drivers.files import is_hidden

MAX_HINTS = 20_000
USEFUL_EVENTS = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
]
log = logging.getLogger(__name__)
warnings.filterwarnings("ignore", "Callback with id", RuntimeWarning)  # watchdog, when a watched folder is moved


class Hints(events.FileSystemEventHandler):
    def __init__(self, root: Path, wake: threading.Event) -> None:
        self._root, self._wake = root, wake
        self._lock = threading.Lock()
        self._closed_by_path: dict[str, bool] = {}
        self._observer: BaseObserver | None = None
        self._watched: tuple[int, int] | None = None

    def listen(self) -> None:
        """Start listening, or start again if the root is no longer the folder that it was."""
        try:
            status = self._root.stat()
        except OSError:
            self.close()
            return
        if self._watched == (status.st_dev, status.st_ino):
            return
        self.close()
        self._watched = status.st_dev, status.st_ino
        observer = Observer()
        try:
            observer.schedule(self, self._root, recursive=True, event_filter=USEFUL_EVENTS)
            observer.start()
            self._observer = observer
        except OSError as error:
            log.warning("no file events for %s (%s); it is polled instead", self._root, error)

    def close(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()
        self._observer = self._watched = None

    def take(self) -> dict[str, bool]:
        """Paths that were touched since the last call, and whether their writer has closed them."""
        with self._lock:
            taken, self._closed_by_path = self._closed_by_path, {}
        return taken

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for touched in filter(None, (event.src_path, event.dest_path)):
            path = Path(os.fsdecode(touched))
            if path == self._root or not path.is_relative_to(self._root):
                continue
            relative = path.relative_to(self._root)
            if any(is_hidden(name) or not name.isprintable() for name in relative.parts):
                continue
            with self._lock:
                if len(self._closed_by_path) < MAX_HINTS:
                    self._closed_by_path[relative.as_posix()] = event.event_type in ("closed", "moved")
        self._wake.set()
