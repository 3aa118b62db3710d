"""The layouts that go by file names."""

from datetime import UTC, datetime
from pathlib import PurePosixPath

import pytest

from phasewatch.drivers.layout import NotAFrame
from phasewatch.drivers.layouts import LAYOUTS
from phasewatch.drivers.protocol import Clock, Stamp
from phasewatch.drivers.registry import recognise
from phasewatch.drivers.wells import expand_wells
from phasewatch.errors import UserError

HOUR_MS = 3_600_000


def utc_ms(*time):
    return round(datetime(*time, tzinfo=UTC).timestamp() * 1000)


def identify(driver, file, written_ms=0, folder="/data/bench", **options):
    layout = LAYOUTS[driver]
    checked = layout.Options.check({"folder": folder, "timezone": "Europe/Berlin", **options}, "test")
    return layout(checked).identify(PurePosixPath(file), Stamp(1, written_ms * 10**6))


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("VID2724_A3_4_00d07h00m.tif", ("VID2724", "", "A03", "4", 7 * HOUR_MS, True)),
        ("vid1_a03_04_01D00H30M.TIF", ("vid1", "", "A03", "4", 24.5 * HOUR_MS, True)),
        (
            "10 Gy_GFP-H2B_A10_1_2023y06m24d_18h17m.png",
            ("10 Gy_GFP-H2B", "", "A10", "1", utc_ms(2023, 6, 24, 16, 17), True),
        ),
        ("A172_Phase_C7_1_00d20h00m_4.tif", ("A172", "", "C07", "1-4", 20 * HOUR_MS, True)),
        ("VID1_Green_B2_1_00d00h00m.tif", ("VID1", "", "B02", "1", 0, None)),
        ("june/Red/B2/VID1_B2_1_00d00h00m.tif", ("VID1", "june", "B02", "1", 0, None)),
        ("B2_1_00d00h00m.tif", ("bench", "", "B02", "1", 0, True)),
        ("2023-06-24/V_A1_1_2023y06m24d_02h00m.png", ("V", "", "A01", "1", utc_ms(2023, 6, 24), True)),
    ],
)
def test_incucyte_names(file, expected):
    found = identify("incucyte", file)
    assert (found.vessel, found.vessel_folder, found.well, found.site, found.position, found.phase) == expected


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("VID3553_MASK_B2_1_00d00h00m.tif", "mask"),
        ("photo.tif", "not like"),
        ("V_A1_1_2023y02m30d_10h00m.tif", "impossible"),
    ],
)
def test_incucyte_refusals(file, cause):
    with pytest.raises(NotAFrame, match=cause):
        identify("incucyte", file)


def test_the_hour_that_a_clock_change_repeats():
    name = "V_A1_1_2025y10m26d_02h30m.tif"
    for instant in (utc_ms(2025, 10, 26, 0, 30), utc_ms(2025, 10, 26, 1, 30)):
        found = identify("incucyte", name, written_ms=instant + 5000)
        assert (found.position, found.flags) == (instant, ())
    assert identify("incucyte", name).flags == ("time_ambiguous",)


@pytest.mark.parametrize(
    ("pattern", "file", "expected"),
    [
        (
            "{vessel}/{well}_s{site}_t{index}.tif",
            "x/My plate/b2_s03_t10.TIFF",
            ("My plate", "B02", "3", Clock.INDEX, 10),
        ),
        (
            r"{Vessel}\{time:%d.%m.%Y %H-%M}",
            "F1/01.03.2025 10-30.png",
            ("F1", "A01", "1", Clock.CALENDAR, utc_ms(2025, 3, 1, 9, 30)),
        ),
        ("r{row}c{column}*_{elapsed_h}h", "P/r02c11 (x)_1,5h.jpg", ("P", "B11", "1", Clock.ELAPSED, 1.5 * HOUR_MS)),
        ("{well}_{elapsed_d}d{elapsed_h}h", "A1_2d3h.bmp", ("bench", "A01", "1", Clock.ELAPSED, 51 * HOUR_MS)),
        ("img_{index}", "T25/img_1.png", ("T25", "A01", "1", Clock.INDEX, 1)),
        ("{time:%y%m%d}", "100234/250301.png", ("100234", "A01", "1", Clock.CALENDAR, utc_ms(2025, 2, 28, 23))),
        ("{well}/{well}_{index:03d}", "C3/C3_007.tif", ("bench", "C03", "1", Clock.INDEX, 7)),
    ],
)
def test_patterns(pattern, file, expected):
    found = identify("pattern", file, pattern=pattern)
    assert (found.vessel, found.well, found.site, found.clock, found.position) == expected


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{wel}_{index}", "did you mean 'well'"),
        ("{well}", "to order the frames"),
        ("{time:%H%M}", "year, month and day"),
        ("{time:%Y%m%d%Q}", "%Q"),
        ("{row}_{index}", "go together"),
        ("{index", "expected '}'"),
    ],
)
def test_a_bad_pattern_names_the_cause(pattern, cause):
    with pytest.raises(UserError, match=cause):
        identify("pattern", "a.tif", pattern=pattern)


def test_unknown_names_are_a_series_in_natural_order(tmp_path):
    names = ["t1.png", "T2.png", "t10.png"]
    for name in [*names, "t0.txt"]:
        (tmp_path / name).touch()
    assert recognise(tmp_path) == "series"
    assert [identify("series", name, folder=tmp_path).position for name in names] == [0, 1, 2]


def test_lists_of_wells():
    assert expand_wells("a1, B2-c3; d04 E5") == ["A01", "B02", "B03", "C02", "C03", "D04", "E05"]
