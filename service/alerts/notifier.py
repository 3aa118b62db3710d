"""Delivering the outbox through Apprise: at least once, and for as long as it takes."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from phasewatch.errors import UserError
from phasewatch.service.alerts.rule import Rule
from phasewatch.service.pipeline.pipeline import Pipeline, Stopped
from phasewatch.service.store import views
from phasewatch.service.store.database import Row, Store

LONGEST_RETRY_GAP_S = 120
log = logging.getLogger(__name__)
logging.getLogger("apprise").propagate = False  # its messages may hold a URL, and so a secret
logging.getLogger("apprise").addHandler(logging.NullHandler())

Send = Callable[[str, str], bool]


def check_targets(rules: Sequence[Rule]) -> None:
    for rule in rules:
        for target, url in rule.targets.items():
            if _sender(url) is None:
                raise UserError(f"alert {rule.name!r}: notify {target} is not a URL that Apprise can use")


def _sender(url: str) -> Send | None:
    import apprise  # slow, and needed only by those who notify

    service = apprise.Apprise()
    if not service.add(url.strip()):
        return None
    return lambda title, body: bool(service.notify(body, title, body_format=apprise.NotifyFormat.TEXT))


def message(alert: Row) -> tuple[str, str]:
    """Title and body."""
    place = " ".join(filter(None, [alert["vessel_name"] or alert["vessel"], alert["well"]])) or alert["instrument"]
    side = "above" if alert["value"] >= alert["threshold"] else "below"
    when = alert["time"] or (f"{alert['elapsed_h']:g} h" if alert["elapsed_h"] is not None else None)
    lines = [
        f"{place}: {alert['metric']} was {alert['value']:.1f}{f' at {when}' if when else ''}, "
        f"{side} {alert['threshold']:g}.",
        *(["It has since gone back."] if alert["state"] == "resolved" else []),
        f"Instrument {alert['instrument']}. Alert ID {alert['id']}.",
    ]
    return " ".join(f"{alert['name']}: {place}".split()), "\n".join(lines)


@dataclass
class _Lane:
    """One target. Each has its own thread and its own retries, so a dead one delays no other."""

    thread: threading.Thread | None = None
    failures: int = 0
    next_try_s: float = 0


class Notifier:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._lanes: dict[tuple[str, str], _Lane] = {}

    def dispatch(self) -> None:
        """On the writer's thread: start the deliveries that are due."""
        store = self._pipeline.store
        for rule, target in store.rows("SELECT DISTINCT rule, target FROM outbox WHERE state = 'waiting'"):
            lane = self._lanes.setdefault((rule, target), _Lane())
            if lane.next_try_s <= time.monotonic() and not (lane.thread and lane.thread.is_alive()):
                urls = {
                    (each.name, name): url for each in self._pipeline.policy.rules for name, url in each.targets.items()
                }
                work = [lane, _oldest_waiting(store, rule, target), urls.get((rule, target))]
                lane.thread = threading.Thread(target=self._deliver, args=work, name="notify", daemon=True)
                lane.thread.start()

    def _deliver(self, lane: _Lane, alert: Row, url: str | None) -> None:
        send = _sender(url) if url else None
        state = "cancelled" if send is None else "delivered" if send(*message(alert)) else "waiting"
        lane.failures = lane.failures + 1 if state == "waiting" else 0
        if lane.failures:
            lane.next_try_s = time.monotonic() + min(1.5 ** min(lane.failures, 20), LONGEST_RETRY_GAP_S)
        if lane.failures == 1:
            log.warning("alert %r: notify %s failed, and will be tried until it works", alert["name"], alert["target"])

        def record() -> None:
            self._pipeline.store.run(
                "UPDATE outbox SET attempts = attempts + 1, state = coalesce(nullif(?, 'waiting'), state) WHERE id = ?",
                [state, alert["outbox_id"]],
            )
            lane.thread = None  # the next may go in this very turn

        with suppress(Stopped):  # it is then sent again after the restart
            self._pipeline.call(record)


def _oldest_waiting(store: Store, rule: str, target: str) -> Row:
    """The least tried first, so that a message that a service refuses does not hold up the rest."""
    columns = ", outbox.id AS outbox_id, outbox.target, json_extract(vessel.facts, '$.name') AS vessel_name"
    return store.rows(
        f"""{views.select_alerts(columns)} JOIN outbox ON outbox.alert_id = alert.id
        WHERE outbox.state = 'waiting' AND outbox.rule = ? AND target = ? ORDER BY attempts, outbox.id LIMIT 1""",
        [rule, target],
    )[0]
