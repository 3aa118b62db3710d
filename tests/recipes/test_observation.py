import numpy as np
import pytest
from skimage.measure import regionprops_table

from phasewatch.errors import UserError
from phasewatch.recipes.assays import ASSAYS
from phasewatch.recipes.cell_table import cell_table
from phasewatch.recipes.observation import Observation
from phasewatch.recipes.observer import observe


@pytest.fixture
def three_cells():
    """Cells of 100 grid pixels of 4 µm²: one whole, one at the image's edge, one at the edge of a border."""
    cells, measurable = np.zeros((50, 100), np.int32), np.ones((50, 100), bool)
    cells[20:30, 20:30], cells[:10, 40:50], cells[20:30, 70:80] = 1, 2, 3
    measurable[:, 80:] = False
    return Observation((100, 200), 1.0, cells, measurable, ("border_left_out",))


def test_metrics_count_only_the_measurable_area_and_half_of_each_cut_cell(three_cells):
    assert ASSAYS["proliferation"]().advance(None, three_cells, None).metrics == {
        "confluency_pct": 7.5,
        "cell_area_um2": 1200,
    }
    assert ASSAYS["count"]().advance(None, three_cells, None).metrics == {
        "cell_count": 3,
        "cells_per_cm2": 12_500,
        "mean_cell_area_um2": 600,
    }


@pytest.mark.parametrize("highest", [0, 1, 300, 70_000])
def test_storage_is_lossless(highest):
    rng = np.random.default_rng(0)
    measurable = rng.random((30, 41)) < 0.8
    cells = rng.integers(0, highest + 1, measurable.shape, np.int32) * measurable
    copy = Observation.from_bytes(Observation((90, 123), 0.1 + 0.2, cells, measurable, ("a", "b")).to_bytes())
    assert (copy.image_shape, copy.um_per_px, copy.flags) == ((90, 123), 0.1 + 0.2, ("a", "b"))
    assert np.array_equal(copy.cells, cells)
    assert np.array_equal(copy.measurable, measurable)
    assert np.array_equal(np.union1d(copy.at_image_size(cells), 0), np.union1d(cells, 0))


def test_a_newer_stored_form_is_refused(three_cells):
    with pytest.raises(UserError, match="format 9"):
        Observation.from_bytes(b"\x09" + three_cells.to_bytes()[1:])


def test_a_crowded_frame_is_stored_compactly(read, recipes):
    image = read("wound/cytation/images/*")[:490, :490]  # the field of 1000 x 1000 pixels of 0.791 µm
    assert sum(len(each.to_bytes()) for each in observe(image, recipes, um_per_px=1.612)) < 16_000


def test_the_cell_table_agrees_with_scikit_image(draw, recipes):
    image, _ = draw()
    observation = observe(image, recipes, um_per_px=0.9)[1]
    table = cell_table(observation, image)
    names = {
        "cell": "label",
        "x_um": "centroid-1",
        "y_um": "centroid-0",
        "area_um2": "area",
        "length_um": "axis_major_length",
        "width_um": "axis_minor_length",
        "mean_intensity": "intensity_mean",
        "sd_intensity": "intensity_std",
    }
    labels = observation.at_image_size(observation.cells)
    expected = regionprops_table(labels, image, {name.split("-")[0] for name in names.values()}, spacing=(0.9, 0.9))
    assert len(table["cell"]) == 25
    for ours, theirs in names.items():
        assert table[ours] == pytest.approx(expected[theirs], rel=0.01)


def test_the_cell_table_marks_cut_cells_and_may_be_empty(three_cells):
    image = np.ones(three_cells.image_shape)
    assert cell_table(three_cells, image)["cut_by_border"].tolist() == [False, True, True]
    empty = Observation(image.shape, None, three_cells.cells * 0, three_cells.measurable)
    assert {len(column) for column in cell_table(empty, image).values()} == {0}


def test_layers_are_stored_exactly():
    layers = {
        "picture": np.arange(12, dtype=np.uint8).reshape(3, 4).T,
        "none": np.zeros((0, 2)),
        "one": np.float32(1.5),
    }
    cells = np.zeros((4, 4), np.int32)
    stored = Observation.from_bytes(Observation((8, 8), None, cells, cells == 0, layers=layers).to_bytes())
    assert {name: (layer.dtype, layer.tolist()) for name, layer in stored.layers.items()} == {
        name: (layer.dtype, layer.tolist()) for name, layer in layers.items()
    }
