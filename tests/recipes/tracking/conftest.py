from pathlib import Path

import cv2
import numpy as np
import pytest

from phasewatch.recipes.observation import Observation
from phasewatch.recipes.observer import observe
from phasewatch.recipes.recipe import load_recipe


class Steps(list):
    def column(self, name, track):
        """A track's values, in the frames that have it."""
        return np.concatenate([step.points[name][step.points["track"] == track] for step in self])

    def metric(self, name):
        return [step.metrics[name] for step in self]

    def tracks(self):
        return [sorted(step.points["track"].tolist()) for step in self]

    def at(self, frame, x_px, y_px):
        """The track whose centre is nearest."""
        points = self[frame].points
        return int(points["track"][np.hypot(points["x_px"] - x_px, points["y_px"] - y_px).argmin()])


@pytest.fixture(scope="session")
def motility():
    return load_recipe("motility", Path())


@pytest.fixture(scope="session")
def see(motility):
    """An image through the network, by way of the stored form."""

    def run(image, um_per_px=1.0, **options):
        return Observation.from_bytes(observe(image, [motility], um_per_px=um_per_px, **options)[0].to_bytes())

    return run


@pytest.fixture(scope="session")
def track(motility):
    """Runs observations through the assay, and checks at each step what the service relies on."""

    def run(observations, interval_s=600, times_s=None, state=None, **settings):
        assay, steps = motility.assay.model_copy(update=settings), Steps()
        for index, observation in enumerate(observations):
            time_s = times_s[index] if times_s is not None else interval_s and index * interval_s
            step = assay.advance(state, observation, time_s)
            assert tuple(step.metrics) == assay.metrics
            assert set(step.points) == {"track", "parent", *assay.point_metrics, *assay.track_metrics}
            assert {len(column) for column in step.points.values()} == {len(step.points["track"])}
            assert not any(np.isinf(column).any() for column in step.points.values())
            assert step.mask.shape == observation.cells.shape
            assert np.unique(step.mask[step.mask > 0]).tolist() == sorted(step.points["track"])
            state = step.state
            steps.append(step)
        return steps

    return run


@pytest.fixture(scope="session")
def discs():
    """An observation made without the network, at 1 µm/px on a grid of the same size.

    Each cell is (x, y, radius), or a dict with these and any of `contrast`, `wholeness`, `intensity`, and `mask`,
    which makes cells share a mask. Where cells overlap, the later lies on top.
    """

    def make(cells, specks=(), side=300, um_per_px=1.0, flags=(), grid_side=None):
        usual = {"contrast": 0, "wholeness": 1, "intensity": 100}
        cells = [usual | (c if isinstance(c, dict) else dict(zip("xyr", c, strict=True))) for c in cells]
        zoom = (grid_side or side) / side
        drawn, first = np.zeros((grid_side or side,) * 2, np.int32), {}
        for number, cell in enumerate(cells, 1):
            centre = [round(16 * ((cell[axis] + 0.5) * zoom - 0.5)) for axis in "xy"]
            number = first.setdefault(cell.get("mask", -number), number)
            cv2.circle(drawn, centre, round(16 * cell["r"] * zoom), number, -1, shift=4)
        shown = np.unique(drawn[drawn > 0])
        labels = np.searchsorted([0, *shown], drawn).astype(np.int32)
        cells, areas = [cells[number - 1] for number in shown], np.bincount(labels.ravel())[1:] / zoom**2
        layers = {
            "intensity": np.reshape([(a, c["intensity"], 0) for c, a in zip(cells, areas, strict=True)], (-1, 3)),
            "look": np.reshape([(0.0, cell["contrast"]) for cell in cells], (-1, 2)),
            "wholeness": np.array([cell["wholeness"] for cell in cells], float),
            "specks": np.reshape(specks, (-1, 2)).astype(float),
        }
        return Observation((side, side), um_per_px, labels, np.ones(labels.shape, bool), flags, layers)

    return make


@pytest.fixture(scope="session")
def photograph():
    """Dark cells with a halo, and specks, at 1 µm/px. A cell looks the same wherever it is put."""

    def make(centres, specks=(), side=320, seed=0):
        height = np.zeros((side, side), np.float32)
        for number, (x, y) in centres.items() if isinstance(centres, dict) else enumerate(centres):
            rng, body = np.random.default_rng(number), np.zeros((80, 80), np.float32)
            cv2.ellipse(body, (40, 40), (int(rng.integers(20, 27)), 13), rng.uniform(0, 180), 0, 360, 1.0, -1)
            grains = cv2.GaussianBlur(rng.normal(size=body.shape).astype(np.float32), (0, 0), 1.2)
            cell = cv2.GaussianBlur(body, (0, 0), 1) * (0.6 + 0.6 * cv2.GaussianBlur(body, (0, 0), 6) + 0.4 * grains)
            height = np.maximum(
                height, cv2.warpAffine(cell, np.array([[1.0, 0, x - 40], [0, 1, y - 40]]), (side, side))
            )
        for x, y in specks:
            cv2.circle(height, (round(x), round(y)), 1, 1.0, -1)
        noise = np.random.default_rng(seed).normal(0, 1.5, height.shape)
        return (120 - 110 * (height - cv2.GaussianBlur(height, (0, 0), 4)) + noise).round().clip(0, 255).astype("u1")

    return make
