"""The parts of the motility assay: following cells from frame to frame, and measuring how they move."""
