"""Applying edits of the configuration and of recipe files to a running daemon."""

import logging

from phasewatch.drivers.files import stamp_of
from phasewatch.drivers.protocol import Stamp
from phasewatch.errors import UserError
from phasewatch.service.alerts.notifier import check_targets
from phasewatch.service.config import ConfigFile
from phasewatch.service.pipeline.pipeline import Pipeline
from phasewatch.service.policy import Policy, policy_of
from phasewatch.service.store import events

FIXED_WHILE_RUNNING = ("store", "zmq", "web", "analysis", "instrument")
log = logging.getLogger(__name__)


def checked_policy(file: ConfigFile) -> Policy:
    try:
        check_targets(file.config.alert)
    except UserError as error:
        raise UserError(f"{file.path}: {error}") from None
    return policy_of(file)


class Reloader:
    def __init__(self, file: ConfigFile, pipeline: Pipeline) -> None:
        self._started_with, self._pipeline = file, pipeline
        self._stamp = self._stamp_now()
        self._refused = False

    def check(self) -> None:
        """From another thread. An edit that does not hold up is a fault, and changes nothing."""
        stamp = self._stamp_now()
        if stamp == self._stamp and not self._refused and not self._pipeline.policy.library.is_outdated():
            return
        self._stamp = stamp
        try:
            policy = checked_policy(self._read_again())
        except UserError as error:
            self._refused, message = True, f"{error} (the earlier settings still apply)"
            self._pipeline.call(lambda: events.set_fault(self._pipeline.store, "", "config", message))
        else:
            self._refused = False
            self._pipeline.call(lambda: self.adopt(policy))
            log.info("applied the edited settings")

    def adopt(self, policy: Policy) -> None:
        """Within a transaction."""
        self._pipeline.adopt(policy)
        events.set_fault(self._pipeline.store, "", "config", None)

    def _read_again(self) -> ConfigFile:
        file = ConfigFile(self._started_with.path)
        for table in FIXED_WHILE_RUNNING:
            if getattr(file.config, table) != getattr(self._started_with.config, table):
                raise UserError(f"{file.path}: a change of [{table}] needs a restart")
        return file

    def _stamp_now(self) -> Stamp | None:
        try:
            return stamp_of(self._started_with.path.stat())
        except OSError:
            return None
