"""Holes that the monolayer has beside the scratch."""


def test_a_hole_beside_the_scratch_does_not_keep_the_wound_open(culture, follow):
    hole = culture.band(0)
    hole[200:300, 330:380] = True
    first, healed = follow([culture.image(culture.band(width) | hole) for width in (100, 0)], culture.um_per_px)
    assert not (first.mask & culture.in_view(hole)).any() and healed["closure_pct"] == 100
