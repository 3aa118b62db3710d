"""The flags that explain a result."""

NO_PIXEL_SIZE = "no_pixel_size"
BLANK = "blank"
SATURATED = "saturated"
OUT_OF_FOCUS = "out_of_focus"
OBSCURED = "obscured"

DOUBTFUL = frozenset({BLANK, SATURATED, OUT_OF_FOCUS, OBSCURED})
"""A result with any of these is `doubtful`."""
