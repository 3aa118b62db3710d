"""Phasewatch measures live-cell phase-contrast frames as they are acquired."""
