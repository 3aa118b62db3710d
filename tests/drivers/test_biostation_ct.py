from datetime import UTC, datetime

import pytest

from phasewatch.drivers.protocol import Frame, Skipped
from phasewatch.drivers.registry import open_driver, options_of, recognise
from support.frames import MICRO_HEADINGS, write_micro_csv
from support.sink import MemorySink
from support.waiting import wait_for

ROWS = [
    ["250301_1000_a.png", "2025/03/01 10:00:05", "1000.5", "2000", 10, "Ph"],
    ["250301_1000_b.png", "2025/03/01 10:00:09", "1800.5", "2000", 10, "Ph"],
    ["250301_1200_b.png", "2025/03/01 12:00:09", "1803.0", "1998", 10, "Ph"],
]
EXPECTED = [("1", "03-01 09:00:05", 0.791), ("2", "03-01 09:00:09", 0.791), ("2", "03-01 11:00:09", 0.791)]


def write(folder, rows=ROWS, **form):
    write_micro_csv(folder, rows, **form)
    for name, *_ in filter(None, rows):
        if name.endswith(".png"):
            path = folder / name.replace("\\", "/")
            path.parent.mkdir(exist_ok=True)
            path.touch()


def driver_for(root, **options):
    table = {"folder": root, "timezone": "Europe/Berlin", **options}
    return open_driver("biostation-ct", options_of("biostation-ct").check(table, "test"))


def scan(root, **options):
    sink = MemorySink()
    driver_for(root, **options).scan(sink)
    return sink


def frames(root, **options):
    found = [frame.identity for frame in scan(root, **options).of(Frame)]
    return [
        (each.site, f"{datetime.fromtimestamp(each.position / 1000, UTC):%m-%d %H:%M:%S}", each.um_per_px)
        for each in found
    ]


def with_column(index, change):
    return [[change(str(value)) if at == index else value for at, value in enumerate(row)] for row in ROWS]


@pytest.mark.parametrize(
    "form",
    [
        pytest.param({}, id="as written"),
        pytest.param({"preamble": [["Tiling"], [], ["Width", '"2"'], ["Height", '"1"']]}, id="preamble"),
        pytest.param({"separator": ",", "encoding": "utf-8-sig"}, id="saved by a spreadsheet"),
        pytest.param({"separator": ";", "rows": with_column(2, lambda x: x.replace(".", ","))}, id="decimal commas"),
        pytest.param({"rows": with_column(2, lambda x: f"{x[0]},{x[1:]}")}, id="grouped thousands"),
        pytest.param({"headings": [f'"{heading.upper()} "' for heading in MICRO_HEADINGS]}, id="quoted capitals"),
        pytest.param({"rows": [ROWS[0], [], ["ragged"], [""] * 6, *ROWS[1:]]}, id="empty and ragged rows"),
        pytest.param({"rows": with_column(0, lambda name: f"images\\{name}")}, id="subfolder"),
        pytest.param({"rows": with_column(1, lambda time: f"01/03/2025{time[10:]}")}, id="day first"),
        pytest.param({"rows": with_column(1, lambda time: f"3/1/25{time[10:]}")}, id="month first"),
        pytest.param({"rows": with_column(4, lambda magnification: "10x")}, id="10x"),
    ],
)
def test_forms_of_micro_csv_read_the_same(tmp_path, form):
    write(tmp_path / "Plate/A1", **form)
    assert recognise(tmp_path) == "biostation-ct"
    assert frames(tmp_path) == EXPECTED


@pytest.mark.parametrize(
    ("folder", "options", "place"),
    [
        ("Plate/a1", {}, ("Plate", "A01", "1")),
        ("2025/Plate/Well_B12_p2", {}, ("Plate", "B12", "p2-1")),
        ("Plate/C3/point 4", {}, ("Plate", "C03", "point 4-1")),
        ("Plate/Position7", {}, ("Plate", "Position7", "1")),
        ("T25", {}, ("T25", "A01", "1")),
        ("x/Dish$b2", {"folder_pattern": r"(?P<vessel>\w+)\$(?P<well>\w+)"}, ("Dish", "B02", "1")),
    ],
)
def test_vessel_and_well_come_from_the_folders(tmp_path, folder, options, place):
    write(tmp_path / folder, ROWS[:1])
    (frame,) = scan(tmp_path, **options).of(Frame)
    assert (frame.identity.vessel, frame.identity.well, frame.identity.site) == place


def test_an_ambiguous_date_is_not_guessed(tmp_path):
    write(tmp_path / "Plate/A1", [["a.png", "01/03/2025 10:00", 0, 0, 4, "Ph"]])
    (reason,) = [skipped.reason for skipped in scan(tmp_path).of(Skipped) if skipped.reason]
    assert "03 January 2025 or 01 March 2025" in reason
    assert frames(tmp_path, time_format="%d/%m/%Y %H:%M", objectives={"4": 2}) == [("1", "03-01 09:00:00", 2)]


@pytest.mark.parametrize("x", ["n/a", "", "NaN", "1,000"])
def test_an_unclear_position_is_not_guessed(tmp_path, x):
    write(tmp_path / "Plate/A1", [*ROWS, ["odd.png", "2025/03/01 14:00", x, "2000", 10, "Ph"]])
    assert frames(tmp_path) == EXPECTED
    assert "line 5: the position" in scan(tmp_path).files["Plate/A1/odd.png"].reason


def test_the_order_of_rows_settles_a_clock_change(tmp_path):
    times = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    write(tmp_path / "Plate/A1", [[f"{at}.png", f"2025/10/26 {time}", 0, 0, 10, "Ph"] for at, time in enumerate(times)])
    assert [time[6:11] for _, time, _ in frames(tmp_path)] == ["23:30", "00:00", "00:30", "01:00", "01:30", "02:00"]


def test_what_is_not_a_frame_has_a_reason(tmp_path):
    write(tmp_path / "Plate_macros/A1")
    write(tmp_path / "Plate/A1", headings=["Picture", "When"])
    write(tmp_path / "Plate/A2", [])
    for stray in ("Plate/A2/stray.png", "stray.png"):
        (tmp_path / stray).touch()
    assert {skipped.reason for skipped in scan(tmp_path).of(Skipped)} == {
        None,
        "in a _macros folder",
        "micro.csv has no heading 'File Name'",
        "not listed in Plate/A2/micro.csv",
        "no micro.csv lies beside or above it",
    }


def test_a_row_that_is_still_being_written_is_not_read(tmp_path):
    write(tmp_path / "Plate/A1")
    index, sink, driver = tmp_path / "Plate/A1/micro.csv", MemorySink(), driver_for(tmp_path)
    whole = index.read_bytes()
    index.write_bytes(whole[:-5])
    driver.start(sink)
    try:
        wait_for(lambda: len(sink.of(Frame)) == 2 and sink.of(Skipped))
        index.write_bytes(whole)
        wait_for(lambda: len({frame.file for frame in sink.of(Frame)}) == 3)
    finally:
        driver.stop()
    assert {frame.identity.channel for frame in sink.of(Frame)} == {"ph"}
