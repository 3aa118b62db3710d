"""The real ledger, pipeline and store on real files, stepped by hand, with a threshold in place of the network."""

from concurrent.futures import Future
from contextlib import ExitStack

import numpy as np

from phasewatch.drivers.registry import open_driver
from phasewatch.recipes import flags
from phasewatch.recipes.observation import Observation
from phasewatch.service.config import ConfigFile
from phasewatch.service.ledger import intake
from phasewatch.service.ledger.sink import LedgerSink
from phasewatch.service.pipeline import worker
from phasewatch.service.pipeline.pipeline import Pipeline
from phasewatch.service.policy import policy_of
from phasewatch.service.store import events
from phasewatch.service.store.database import open_writer
from support.frames import incucyte_name, write_cover
from support.sink import MemorySink


def observe_by_threshold(image, recipes, *, um_per_px, estimated_um_per_px):
    blank = image.min() == image.max()
    found = (flags.BLANK,) if blank else (f"scale_{estimated_um_per_px}",) if estimated_um_per_px else ()
    seen = Observation(image.shape, um_per_px, (image > 100).astype(np.int32), np.full(image.shape, not blank), found)
    return [seen] * len(recipes)


def estimate_by_cover(image):
    """No answer below 10% cover; then one that differs from frame to frame."""
    return float(int((image > 100).mean() * 10)) or None


class InlineWorkers:
    count = 2

    def __init__(self):
        self.tasks = []

    def start(self):
        return _done(None)

    def submit(self, task):
        self.tasks.append(task)
        return _done(worker.measure(task))


def _done(value):
    future = Future()
    future.set_result(value)
    return future


class Rig:
    def __init__(self, home, settings="", driver="incucyte", options="um_per_px = 1.0", folder=None):
        self.home, self.folder = home, folder or home / "images"
        self.folder.mkdir(parents=True, exist_ok=True)
        home.mkdir(exist_ok=True)
        self.workers = InlineWorkers()
        self._stack = ExitStack()
        self._setup = {"settings": settings, "driver": driver, "options": options}
        self.restart()

    def restart(self, **changes):
        self.close()
        self._setup |= changes
        instrument = f"name = 'bench'\nfolder = '{self.folder}'\ntimezone = 'Europe/Berlin'"
        text = "[[instrument]]\n{0}\ndriver = '{driver}'\n{options}\n{settings}".format(instrument, **self._setup)
        (self.home / "config.toml").write_text(text)
        file = ConfigFile(self.home / "config.toml")
        self.store = store = self._stack.enter_context(open_writer(file.store_path, durable=False))
        self._driver = open_driver(self._setup["driver"], file.options["bench"])
        self._id = intake.register(store, "bench", file.identity_of(file.config.instrument[0]))
        policy, roots = policy_of(file), {self._id: self.folder}
        self.pipeline = Pipeline(store, policy, roots, self.workers, live=True, on_commit=lambda frames: None)
        self.pipeline.transact(lambda: self.pipeline.adopt(policy))

    def close(self):
        self._stack.close()

    def report(self, findings):
        self.pipeline.transact(lambda: intake.enter(self.store, self.pipeline.policy, self._id, findings))

    def scan(self):
        self._driver.scan(LedgerSink(self.store, self._id, self.report))

    def findings(self):
        """All that the driver would tell a new ledger."""
        sink = MemorySink()
        self._driver.scan(sink)
        return sink.findings

    def clear(self):
        for path in list(self.folder.iterdir()):
            path.unlink()
        self.scan()

    def work(self):
        """Until nothing is left that is due."""
        self.pipeline.turn()
        while self.pipeline.busy:
            self.pipeline.turn()

    def settle(self):
        self.scan()
        self.work()

    def let_time_pass(self):
        """As if every queued frame had waited long enough."""
        self.store.run("UPDATE queue SET queued_s = queued_s - 3600, not_before_s = 0")
        self.work()

    def put(self, hour, percent, **place):
        return write_cover(self.folder / incucyte_name(hour, **place), percent)

    def feed(self, percents, start=0, **place):
        """One frame an hour, each measured before the next comes."""
        for hour, percent in enumerate(percents, start):
            self.put(hour, percent, **place)
            self.settle()

    def query(self, sql):
        return [tuple(row) for row in self.store.rows(sql)]

    def column(self, sql):
        return [row[0] for row in self.store.rows(sql)]

    def results(self):
        return self.query("SELECT * FROM results ORDER BY vessel, run, well, site, elapsed_h, file, recipe")

    def events(self, kind):
        return [event for event in events.events_after(self.store, 0, 10**6) if event["kind"] == kind]
