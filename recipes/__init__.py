"""Pixels to numbers. No database, sockets or clock."""
