"""Publishing committed events, and replaying them to whoever missed some."""

import json
import logging
import sqlite3
import threading
from typing import Any

import zmq

from phasewatch.errors import UserError
from phasewatch.service.config import ZmqConfig
from phasewatch.service.store import events
from phasewatch.service.store.database import LATEST, Store

EVENTS_PER_REPLY = 1000
MAX_REQUEST_BYTES = 4096
QUEUED_PER_SUBSCRIBER = 10_000
POLL_MS = 200
log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, config: ZmqConfig, reader: Store) -> None:
        self._reader = reader
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, 500)
        self._context.setsockopt(zmq.MAXMSGSIZE, MAX_REQUEST_BYTES)
        self._context.setsockopt(zmq.SNDHWM, QUEUED_PER_SUBSCRIBER)
        self._publish, self._replay = self._context.socket(zmq.PUB), self._context.socket(zmq.REP)
        try:
            self.publish_address = _bind(self._publish, config.publish, "[zmq] publish")
            self.replay_address = _bind(self._replay, config.replay, "[zmq] replay")
        except UserError:
            self._context.destroy()
            raise
        self._published_seq = events.newest_seq(reader)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve_replay, name="replay", daemon=True)
        self._thread.start()

    def publish_new(self) -> None:
        """Send all that was committed since the last call. It never blocks: a stalled subscriber must replay."""
        while batch := self._events_after(self._published_seq):
            for event in batch:
                self._publish.send_multipart([event["topic"].encode(), json.dumps(event).encode()])
            self._published_seq = batch[-1]["seq"]

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._context.destroy()

    def _events_after(self, seq: int, limit: int = EVENTS_PER_REPLY) -> list[dict[str, Any]]:
        with self._lock:
            return events.events_after(self._reader, seq, limit)

    def _serve_replay(self) -> None:
        while not self._stopping.is_set():
            if self._replay.poll(POLL_MS):
                request = self._replay.recv_multipart()[-1]
                try:
                    reply = self._answer(request)
                except sqlite3.Error as error:
                    reply = {"error": f"cannot read the store: {error}"}
                self._replay.send_json(reply)

    def _answer(self, request: bytes) -> dict[str, Any]:
        try:
            after = json.loads(request)["after"]
        except (ValueError, LookupError, TypeError, RecursionError):
            after = None
        if type(after) is not int or not 0 <= after <= LATEST:
            return {"error": 'send {"after": N}, where N is the last seq that you have, or 0'}
        found = self._events_after(after, EVENTS_PER_REPLY + 1)
        with self._lock:
            return {
                "events": found[:EVENTS_PER_REPLY],
                "more": len(found) > EVENTS_PER_REPLY,
                "oldest_seq": self._reader.value("SELECT coalesce(min(seq), 1) FROM event"),
                "newest_seq": events.newest_seq(self._reader),
                "store_id": self._reader.meta("store_id"),
            }


def _bind(socket: "zmq.Socket[bytes]", address: str, setting: str) -> str:
    socket.ipv6 = "[" in address
    try:
        socket.bind(address)
    except zmq.ZMQError as error:
        raise UserError(f"cannot listen on {address} ({setting}): {zmq.strerror(error.errno or 0)}") from None
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)
