from datetime import datetime

import pytest

from phasewatch.drivers.vessel import read_sidecar
from phasewatch.errors import UserError


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8"):
        (tmp_path / "vessel.toml").write_bytes(text.encode(encoding))
        return read_sidecar(tmp_path / "vessel.toml")

    return read_text


def test_a_sidecar_as_people_type_it(read):
    typed = read('Name = 42\r\n\r\nType = "T75"\r\n"Cell Line" = "HeLa"\r\nrecipes = "count"', "utf-8-sig")
    assert typed["*"].facts() == {"name": "42", "vessel_type": "T75", "cell_line": "HeLa", "recipes": ["count"]}


@pytest.mark.parametrize(
    "spelt",
    ["2025-03-14T09:00:00", "'2025/03/14 9:00'", "'14.03.2025 09:00'", "'3/14/2025 9:00 AM'", "'14 March 2025 9:00'"],
)
def test_spellings_of_a_time(read, spelt):
    assert read(f"start_time = {spelt}")["*"].start_time == datetime(2025, 3, 14, 9)


@pytest.mark.parametrize(("spelt", "seconds"), [("10min", 600), ("1,5 H", 5400), ("1h30m", 5400), ("2 days", 172_800)])
def test_spellings_of_a_duration(read, spelt, seconds):
    assert read(f"interval = '{spelt}'")["*"].interval_s == seconds


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ownr = 'x'", "unknown key 'ownr'; did you mean 'owner'"),
        ("owner = 'x'\nOwner = 'y'", "given twice"),
        ("owner = Core", "not valid TOML.*line 1"),
        ("start_time = '01/02/2025 10:00'", "02 January 2025 or 01 February 2025"),
        ("start_time = '10:00'", "not a date"),
        ("interval = 10", "with a unit"),
        ("um_per_px = 1240", "um_per_px"),
        ("recipes = ['../elsewhere.toml']", "outside"),
        ("recipes = ['/etc/elsewhere.toml']", "outside"),
        (r"recipes = ['C:\elsewhere.toml']", "outside"),
        pytest.param("#" * 1_000_001, "limit", id="huge"),
    ],
)
def test_a_bad_sidecar_names_the_cause(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


def test_tables_for_single_vessels_and_recipe_files(read, tmp_path):
    vessels = read("owner = 'Core'\n[vessel.VID2]\nrecipes = ['mine.toml']")
    assert list(vessels) == ["*", "VID2"]
    assert vessels["VID2"].recipes == (str(tmp_path / "mine.toml"),)
