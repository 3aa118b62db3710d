"""What every driver that watches a folder must do, with and without file events."""

import shutil

import pytest

from phasewatch.drivers.protocol import Description, Fault, Frame, Gone, Reading
from phasewatch.drivers.registry import open_driver, options_of
from support.frames import incucyte_name, write_cover, write_micro_csv
from support.sink import MemorySink
from support.waiting import wait_for


def acquire_biostation(root, hour):
    rows = [[f"{at}.png", f"2025/03/01 1{at}:00:00", 0, 0, 10, "Ph"] for at in range(hour + 1)]
    write_micro_csv(root / "V/A1", rows)
    return write_cover(root / f"V/A1/{hour}.png", 10)


INSTRUMENTS = {
    "biostation-ct": ({}, acquire_biostation),
    "incucyte": ({}, lambda root, hour: write_cover(root / incucyte_name(hour, vessel="V"), 10)),
    "pattern": ({"pattern": "{vessel}/{index}/{well}"}, lambda root, hour: write_cover(root / f"V/{hour}/A1.png", 10)),
}


def snapshot(root):
    return {path: path.stat().st_mtime_ns for path in root.rglob("*")}


@pytest.mark.parametrize("file_events", [True, False])
@pytest.mark.parametrize("name", INSTRUMENTS)
def test_watching(tmp_path, name, file_events):
    options, acquire = INSTRUMENTS[name]
    root, sink = tmp_path / "images", MemorySink()
    first = acquire(root, 0)
    driver = open_driver(name, options_of(name).check({"folder": root, "file_events": file_events, **options}, "test"))

    def frame_at(path):
        found = sink.files.get(path.relative_to(root).as_posix())
        return isinstance(found, Frame) and found.stamp.size_bytes == path.stat().st_size and found

    driver.start(sink)
    try:
        assert not wait_for(lambda: frame_at(first)).arriving
        second = acquire(root, 1)
        arrived = wait_for(lambda: frame_at(second))
        assert arrived.arriving
        assert (arrived.identity.vessel, arrived.identity.well) == ("V", "A01")
        assert arrived.identity.position > frame_at(first).identity.position

        write_cover(second, None)
        (root / "vessel.toml").write_text("owner = 'Core'")
        first.unlink()
        assert wait_for(lambda: frame_at(second)).digest
        wait_for(lambda: [found for found in sink.of(Description) if found.source == "sidecar"])
        wait_for(lambda: Gone(first.relative_to(root).as_posix()) in sink.findings)
    finally:
        driver.stop()

    before, again = snapshot(root), MemorySink()
    driver.scan(again)
    assert [frame.identity for frame in again.of(Frame)] == [arrived.identity]
    assert snapshot(root) == before


def test_a_root_that_is_removed_and_made_again_is_watched_again(tmp_path):
    root, sink = tmp_path / "images", MemorySink()
    write_cover(root / incucyte_name(0), 10)
    driver = open_driver("incucyte", options_of("incucyte").check({"folder": root}, "test"))
    driver.start(sink)
    try:
        wait_for(lambda: sink.of(Frame))
        shutil.rmtree(root)
        wait_for(lambda: sink.of(Fault)[-1].message)
        write_cover(root / incucyte_name(1), 10)
        wait_for(lambda: len(sink.of(Frame)) == 2 and sink.of(Fault)[-1].message is None)
    finally:
        driver.stop()


def test_the_simulated_driver_gives_frames_metadata_and_readings(tmp_path):
    table = {"folder": tmp_path, "vessels": 1, "wells": 2, "size_px": 64, "duration": "4h", "speed_up": 0}
    driver, sink = open_driver("simulated", options_of("simulated").check(table, "test")), MemorySink()
    driver.start(sink)
    try:
        wait_for(lambda: len({frame.identity for frame in sink.of(Frame)}) == 6)
    finally:
        driver.stop()
    assert [round(reading.temperature_c) for reading in sink.of(Reading)] == [37] * 3
    assert any(found.vessels["*"].cell_line for found in sink.of(Description) if found.vessels)
