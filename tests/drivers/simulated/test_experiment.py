from pathlib import Path

import pytest

from phasewatch.drivers.simulated.experiment import Experiment, Mishap
from phasewatch.errors import UserError


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"magnification": 40}, "one of 2, 4, 10, 20"),
        ({"interval": 10}, "with a unit"),
        ({"interval": "0.1s"}, "between 1s and 60d"),
        ({"doubling_time": "20min"}, "at least 4h"),
        ({"speed_up": 0.01}, "no waiting"),
        ({"start_time": "1970-01-01T00:00:00"}, "years 2000"),
        ({"mishaps": ["lost_focus"]}, "did you mean 'lost-focus'"),
        ({"mishaps": "lost-focus", "replay": "images"}, "never changes pixels"),
        ({"magnification": 2, "size_px": 2000}, "limited to 1200"),
        ({"magnification": 2, "size_px": 1000, "wells": 96, "sites": 4}, "sites is limited"),
        ({"interval": "1s"}, "frames; the limit"),
        ({"kind": "scrach"}, "did you mean 'scratch'"),
        ({"wound_width_um": 100}, "wound_width_um does not apply to a growth experiment; it needs kind scratch"),
        ({"Kind": "scratch", "Persistence": "5min"}, "persistence does not apply to a scratch"),
        ({"division": False}, "needs kind scratch or motility"),
        ({"kind": "motility", "replay": "images"}, "replay does not apply"),
        ({"kind": "scratch", "magnification": 10, "wound_width_um": 400}, "limited to 323"),
        ({"kind": "motility", "drift_um_per_h": [0, -300]}, "limited to 1000"),
    ],
)
def test_bad_settings_say_what_is_wrong(table, message):
    with pytest.raises(UserError, match=message):
        Experiment.check(table, "test")


def test_a_kind_fills_in_only_what_is_not_set():
    experiment = Experiment.check({"kind": "scratch", "Seeding-Pct": 60}, "test")
    assert (experiment.seeding_pct, experiment.magnification, experiment.round_count) == (60, 4, 25)


def test_the_order_of_mishaps_does_not_matter():
    assert Experiment(mishaps=["late", "slow", "late"]) == Experiment(mishaps=["slow", "late"])


def test_every_setting_and_mishap_is_documented():
    manual = (Path(__file__).parents[3] / "docs/simulator.md").read_text("utf-8")
    keys = [field.alias or name for name, field in Experiment.model_fields.items()]
    assert [word for word in [*keys, *Mishap] if f"`{word}`" not in manual] == []
