"""Entering a driver's findings in the ledger."""

import json
import posixpath
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from phasewatch.drivers.protocol import Clock, Description, Fault, Finding, Frame, Gone, Reading, Skipped
from phasewatch.service.alerts import watches
from phasewatch.service.ledger import claims, runs, vessels
from phasewatch.service.pipeline.series import Series
from phasewatch.service.policy import Policy
from phasewatch.service.store import events
from phasewatch.service.store.database import Row, Store

LIVE_S = 24 * 3600


def register(store: Store, instrument: str, settings: str) -> int:
    """The instrument's ID. If its settings have changed, its driver will report every file again."""
    instrument_id = store.id_of("instrument", name=instrument)
    if store.get("instrument", instrument_id)["settings"] != settings:
        store.update("instrument", instrument_id, settings=settings)
        folders = "SELECT id FROM folder WHERE instrument_id = ?"
        store.run(f"UPDATE file SET present = 0 WHERE folder_id IN ({folders})", [instrument_id])
    return instrument_id


class Intake:
    """One batch of findings, within one transaction."""

    def __init__(self, store: Store, policy: Policy, instrument_id: int) -> None:
        self._store, self._policy, self._instrument_id = store, policy, instrument_id
        self._instrument = store.get("instrument", instrument_id)["name"]
        self._changed_files: set[int] = set()
        self._touched_frames: dict[tuple[int, int], bool] = {}
        """By site and position: whether a file was chosen for it."""
        self._touched_vessels: set[int] = set()
        self._readings_from: list[int] = []

    def enter(self, findings: Sequence[Finding]) -> None:
        for finding in findings:
            match finding:
                case Frame():
                    self._frame(finding)
                case Skipped():
                    self._skipped(finding)
                case Gone():
                    self._gone(finding)
                case Description():
                    described = {name: info.facts() for name, info in finding.vessels.items()}
                    self._describe(finding.file, finding.source, described)
                case Reading():
                    self._reading(finding)
                case Fault():
                    events.set_fault(self._store, self._instrument, finding.subject, finding.message)
        for vessel_id in sorted(self._touched_vessels):
            vessels.refresh(self._store, self._policy, vessel_id)
        self._settle_frames()
        if self._readings_from:
            watches.judge_readings(self._store, self._policy, self._instrument_id, min(self._readings_from))

    def _settle_frames(self) -> None:
        store = self._store
        held, emptied = defaultdict[int, set[int]](set), defaultdict[int, list[tuple[Row, int]]](list)
        for (site_id, position), had_file in sorted(self._touched_frames.items()):
            site = store.get("site", site_id)
            if claims.choose(store, self._instrument, site, position, self._changed_files):
                held[site["vessel_id"]].add(position)
            elif had_file:
                Series(store, site_id).withdraw(position)
                emptied[site["vessel_id"]].append((site, position))
        for vessel_id in {*held, *emptied}:
            runs.update(store, vessel_id, held[vessel_id], removed_any=bool(emptied[vessel_id]))
            for site, position in emptied[vessel_id]:
                watches.judge_site(store, self._policy, site, position)

    def _lookup(self, file: str) -> tuple[dict[str, Any], Row | None]:
        folder, name = posixpath.split(file)
        key = {"folder_id": self._store.id_of("folder", instrument_id=self._instrument_id, path=folder), "name": name}
        return key, self._store.row(
            "SELECT * FROM file WHERE folder_id = :folder_id AND name = :name AND retired = 0", key
        )

    def _frame(self, frame: Frame) -> None:
        store, identity = self._store, frame.identity
        key, old = self._lookup(frame.file)
        same_stamp = old is not None and frame.stamp == (old["size_bytes"], old["modified_ns"])
        same_content = same_stamp or (old is not None and old["digest"] is not None and frame.digest == old["digest"])
        vessel = self._vessel_of(frame, old, same_content)
        if old and old["site_id"] and not same_content and self._vessel_id_of(old) != vessel["id"]:
            store.update("file", old["id"], retired=True, present=False)
            old = None
        self._place(vessel, key["folder_id"], identity.channel)
        claim: dict[str, Any] = {
            "site_id": self._site_of(vessel, frame),
            "position": identity.position,
            "channel": identity.channel,
            "phase": identity.phase,
            "um_per_px": identity.um_per_px,
            "flags": ",".join(identity.flags),
        }
        state = {**frame.stamp._asdict(), "present": True, "reason": None}
        if old is None:
            self._changed_files.add(store.insert("file", key | state | claim))
        else:
            store.update("file", old["id"], digest=old["digest"] if same_content else frame.digest, **state, **claim)
            if not same_content or any(old[column] != value for column, value in claim.items()):
                self._changed_files.add(old["id"])
            self._touch(old)
        self._touched_frames.setdefault((claim["site_id"], identity.position), False)
        self._mark_live(vessel, frame, seen_arriving=frame.arriving and not (same_content and old and old["site_id"]))

    def _vessel_of(self, frame: Frame, old: Row | None, same_content: bool) -> Row:
        store, identity = self._store, frame.identity
        key = {"instrument_id": self._instrument_id, "name": identity.vessel, "folder": identity.vessel_folder}
        key["clock"] = identity.clock
        namesakes = store.rows(
            """SELECT * FROM vessel WHERE instrument_id = :instrument_id AND name = :name AND folder = :folder
            AND clock = :clock ORDER BY first_run DESC""",
            key,
        )
        if not namesakes:
            return store.get("vessel", store.insert("vessel", {**key, "first_run": 1}))
        newest, own_id = namesakes[0], self._vessel_id_of(old)
        if same_content:
            return next((vessel for vessel in namesakes if vessel["id"] == own_id), newest)
        replaces = old is not None and old["digest"] is not None and own_id == newest["id"]
        if runs.restarts(store, newest, frame, replaces_content=replaces):
            return store.get(
                "vessel", store.insert("vessel", {**key, "first_run": runs.next_run_number(store, newest)})
            )
        return newest

    def _vessel_id_of(self, file: Row | None) -> int | None:
        return self._store.get("site", file["site_id"])["vessel_id"] if file and file["site_id"] else None

    def _site_of(self, vessel: Row, frame: Frame) -> int:
        key = {"vessel_id": vessel["id"], "well": frame.identity.well, "name": frame.identity.site}
        if site := self._store.find("site", **key):
            return int(site["id"])
        self._touched_vessels.add(vessel["id"])
        return self._store.insert("site", key)

    def _place(self, vessel: Row, folder_id: int, channel: str) -> None:
        store = self._store
        if store.run("INSERT OR IGNORE INTO place VALUES (?, ?)", [vessel["id"], folder_id]).rowcount:
            self._touched_vessels.add(vessel["id"])
        if store.run("INSERT OR IGNORE INTO channel VALUES (?, ?)", [vessel["id"], channel]).rowcount:
            # A channel that was taken as phase for being the only one no longer is.
            assumed = f"SELECT * FROM {runs.FRAMES_OF_VESSEL} AND phase IS NULL"
            for file in store.rows(assumed, [vessel["id"]]):
                self._touch(file)

    def _mark_live(self, vessel: Row, frame: Frame, *, seen_arriving: bool) -> None:
        calendar = frame.identity.clock is Clock.CALENDAR
        taken_s = frame.identity.position / 1000 if calendar else frame.stamp.modified_ns / 1e9
        until_s = (time.time() if seen_arriving else min(taken_s, time.time())) + LIVE_S
        if until_s > vessel["live_until_s"]:
            self._store.update("vessel", vessel["id"], live_until_s=until_s)

    def _skipped(self, skipped: Skipped) -> None:
        key, old = self._lookup(skipped.file)
        if old is None:
            self._store.insert("file", {**key, **skipped.stamp._asdict(), "reason": skipped.reason})
            return
        # A frame that cannot be identified just now keeps its results.
        self._store.update("file", old["id"], **skipped.stamp._asdict(), reason=skipped.reason, present=True)
        if old["chosen"] and skipped.stamp != (old["size_bytes"], old["modified_ns"]):
            stale = "UPDATE observation SET stale = 1 WHERE site_id = ? AND position = ?"
            self._store.run(stale, [old["site_id"], old["position"]])

    def _gone(self, gone: Gone) -> None:
        _, old = self._lookup(gone.file)
        if old and old["site_id"]:
            self._store.update("file", old["id"], present=False)
            self._touch(old)
        elif old:
            self._store.run("DELETE FROM file WHERE id = ?", [old["id"]])
            events.set_fault(self._store, self._instrument, gone.file, None)

    def _touch(self, file: Row) -> None:
        if file["site_id"]:
            frame = file["site_id"], file["position"]
            self._touched_frames[frame] = self._touched_frames.get(frame) or bool(file["chosen"])

    def _describe(self, file: str, source: str, described: dict[str, Any]) -> None:
        key = {"instrument_id": self._instrument_id, "folder": posixpath.dirname(file), "file": file}
        before = self._store.find("description", **key)
        if json.dumps(described) != (before["vessels"] if before else "{}"):
            self._store.insert("description", {**key, "source": source, "vessels": json.dumps(described)}, "REPLACE")
            self._touched_vessels.update(
                vessels.described_by(self._store, self._instrument_id, posixpath.dirname(file))
            )

    def _reading(self, reading: Reading) -> None:
        values = {name: value for name, value in asdict(reading).items() if name != "time" and value is not None}
        key = {"instrument_id": self._instrument_id, "position": round(reading.time.timestamp() * 1000)}
        before = self._store.find("reading", **key)
        metrics = json.dumps({**(json.loads(before["metrics"]) if before else {}), **values})
        self._store.insert("reading", {**key, "metrics": metrics}, "REPLACE")
        self._readings_from.append(key["position"])
