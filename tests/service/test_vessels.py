from support.frames import write_cover, write_micro_csv

RECIPES = "SELECT vessel, well, group_concat(recipe) FROM (SELECT * FROM results ORDER BY recipe) GROUP BY 1, 2"


def own_recipe(version):
    return f"format = 1\nassay = 'proliferation'\nname = 'mine'\nversion = '{version}'"


def test_assignments_add_up_and_the_default_is_proliferation(make_rig):
    rig = make_rig(
        "[[assign]]\nvessel = 'p*'\nrecipes = 'Count'\n[[assign]]\nvessel = 'P1'\nwells = 'a2-b3'\n"
        "recipes = ['proliferation']"
    )
    for vessel, well in (("P1", "A1"), ("P1", "B2"), ("Q", "A1")):
        rig.feed([10], vessel=vessel, well=well)
    assert rig.query(RECIPES) == [
        ("P1", "A01", "count"),
        ("P1", "B02", "count,proliferation"),
        ("Q", "A01", "proliferation"),
    ]
    assert len(rig.workers.tasks) == 3


def test_sources_of_metadata_are_laid_over_each_other(make_rig):
    rig = make_rig("[[vessel]]\nvessel = 'Plate'\nowner = 'Core'\ncell_line = 'CHO'", driver="biostation-ct")
    preamble = [["Vessel Type", "6-well"], ["User Name", "Admin"]]
    write_micro_csv(rig.folder / "Plate/A1", [["a.png", "2025-03-01 10:00", 0, 0, 10, "Ph"]], preamble=preamble)
    write_cover(rig.folder / "Plate/A1/a.png", 10)
    (rig.folder / "vessel.toml").write_text("name = 'Far'\n[vessel.Other]\nowner = 'Nobody'")
    (rig.folder / "Plate/vessel.toml").write_text("name = 'Near'\ncell_line = 'HeLa'")
    rig.settle()
    assert rig.query("SELECT name, vessel_type, cell_line, owner FROM vessels") == [("Near", "6-well", "HeLa", "Core")]
    assert len(rig.events("vessel")) == 1


def test_a_recipe_added_during_a_run_covers_earlier_frames_and_rewrites_nothing(rig):
    rig.feed([10, 20])
    (rig.folder / "vessel.toml").write_text("recipes = ['proliferation', 'count']")
    rig.feed([30], start=2)
    assert rig.query("SELECT recipe, count(*) FROM results GROUP BY 1") == [("count", 3), ("proliferation", 3)]
    assert {event["revision"] for event in rig.events("result")} == {1}


def test_a_new_recipe_version_applies_from_then_on(make_rig, tmp_path):
    (tmp_path / "mine.toml").write_text(own_recipe("a"))
    rig = make_rig("[[assign]]\nrecipes = ['../mine.toml']")
    rig.feed([10])
    (tmp_path / "mine.toml").write_text(own_recipe("b"))
    assert rig.pipeline.policy.library.is_outdated()
    rig.restart()
    rig.feed([20], start=1)
    assert rig.column("SELECT substr(recipe_version, 1, 1) FROM results ORDER BY elapsed_h") == ["a", "b"]


def test_a_bad_edit_is_a_fault_and_keeps_the_last_good_facts(rig):
    sidecar = rig.folder / "vessel.toml"
    for hour, text in enumerate(["recipes = ['count']", "recipes = ['cuont']", "recipes = [", "recipes = 'count'"]):
        sidecar.write_text(text)
        rig.feed([10], start=hour)
        assert bool(rig.query("SELECT * FROM faults")) == (hour in (1, 2))
    assert rig.column("SELECT recipe FROM results") == ["count"] * 4
    assert "did you mean 'count'" in rig.events("fault")[0]["message"]


def test_a_pixel_size_given_later_fills_in_the_areas(make_rig):
    rig = make_rig(options="")
    rig.feed([50])
    assert rig.query("SELECT confluency_pct, cell_area_um2 FROM results") == [(50, None)]
    (rig.folder / "vessel.toml").write_text("um_per_px = 2")
    rig.settle()
    assert rig.query("SELECT confluency_pct, cell_area_um2 FROM results") == [(50, 8000)]


def test_times_are_given_only_as_far_as_they_are_known(make_rig):
    rig = make_rig(driver="pattern", options="um_per_px = 1\npattern = 't{index}'")
    for index in (10, 2, 1):
        write_cover(rig.folder / f"t{index}.png", index)
    times = "SELECT time, elapsed_h, flags, status FROM results WHERE confluency_pct = 10"
    for text, expected in [
        ("", (None, None, "no_time", "ok")),
        ("interval = '20min'", (None, 3, "no_start_time", "ok")),
        ("interval = '20min'\nstart_time = 2025-03-01 10:00:00", ("2025-03-01T12:00:00Z", 3, "", "ok")),
    ]:
        (rig.folder / "vessel.toml").write_text(text)
        rig.settle()
        assert rig.query(times) == [expected]
        assert rig.events("result")[-1]["elapsed_h"] == expected[1]


def test_the_next_experiments_sidecar_leaves_a_finished_one_alone(rig):
    for cell_line in ("HeLa", "MCF7", None):
        rig.clear()
        if cell_line:
            (rig.folder / "vessel.toml").write_text(f"cell_line = '{cell_line}'")
            rig.settle()
        rig.feed([len(cell_line or ""), 20] + [30] * (cell_line == "HeLa"), start=cell_line == "MCF7")
        rig.restart()
    assert rig.query("SELECT first_run, cell_line FROM vessels ORDER BY 1") == [(1, "HeLa"), (2, "MCF7"), (3, None)]


def test_a_sidecar_that_cannot_be_opened_is_read_once_it_can(rig, monkeypatch):
    def denied(*_):
        raise PermissionError(13, "Permission denied")

    (rig.folder / "vessel.toml").write_text("owner = 'Core'")
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.open", denied)
        rig.scan()
    assert "Permission denied" in rig.column("SELECT message FROM faults")[0]
    rig.feed([10])
    assert (rig.column("SELECT owner FROM vessels"), rig.query("SELECT * FROM faults")) == (["Core"], [])
