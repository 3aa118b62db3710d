import numpy as np
import pytest

from phasewatch.recipes.tracking.random_walk import fit_pooled_walk


def test_slowly_changing_shapes_do_not_shorten_the_persistence():
    lags_min, pairs = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64.0]), np.full(12, 10_000)
    walk_um2 = 2 * 0.5**2 * 20 * (lags_min + 20 * np.expm1(-lags_min / 20))
    shapes_um2 = 0.2 - 0.5 * np.expm1(-lags_min / 2)
    found = fit_pooled_walk(lags_min, (walk_um2 + shapes_um2) * pairs, pairs)
    assert (found.speed[0], found.persistence[0]) == pytest.approx((0.5, 20), rel=0.05)
