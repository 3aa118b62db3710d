"""Instruments to frames and vessel metadata."""
