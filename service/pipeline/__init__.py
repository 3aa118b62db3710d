"""From queued frames to committed results."""
