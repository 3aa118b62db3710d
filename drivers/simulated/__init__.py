"""A simulated instrument that writes real files, with exact truth beside them."""
