"""The parts of the wound assay."""
