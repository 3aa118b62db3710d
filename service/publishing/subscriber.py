"""Following a daemon's events without gaps."""

import json
from collections.abc import Iterator
from typing import Any

import zmq

from phasewatch.errors import UserError

REPLY_TIMEOUT_MS = 3000
QUIET_MS = 2000


class NoReply(UserError):
    pass


def _connected(kind: int, address: str) -> "zmq.Socket[bytes]":
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger, socket.ipv6 = 0, "[" in address
    socket.connect(address)
    return socket


def request_replay(address: str, after: int) -> dict[str, Any]:
    with _connected(zmq.REQ, address) as socket:
        socket.send_json({"after": after})
        if not socket.poll(REPLY_TIMEOUT_MS):
            raise NoReply(f"no daemon answers at {address}; is `phasewatch run` running?")
        reply: dict[str, Any] = json.loads(socket.recv())
    if "error" in reply:
        raise UserError(reply["error"])
    return reply


def replayed(address: str, after: int) -> Iterator[dict[str, Any]]:
    while True:
        reply = request_replay(address, after)
        yield from reply["events"]
        if not reply["more"]:
            return
        after = reply["events"][-1]["seq"]


def follow(publish_address: str, replay_address: str, after: int) -> Iterator[dict[str, Any]]:
    """Every event after `after`, once and in order, for ever and across restarts of the daemon."""
    with _connected(zmq.SUB, publish_address) as socket:
        socket.subscribe(b"")
        timeout_ms = 0
        while True:
            event = json.loads(socket.recv_multipart()[1]) if socket.poll(timeout_ms) else None
            timeout_ms = QUIET_MS
            if event and event["seq"] <= after:
                continue
            try:
                # Silence may hide a lost last message, so it is checked like a gap.
                for found in [event] if event and event["seq"] == after + 1 else replayed(replay_address, after):
                    after = found["seq"]
                    yield found
            except NoReply:
                continue
