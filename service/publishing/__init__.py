"""Telling other programs and people what the store holds."""
