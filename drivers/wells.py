"""Well names."""

import re

FLASK_WELL = "A01"
WELL = r"(?:[A-Z]|A[A-F])0{0,2}[1-9]\d?"
"""Rows A to AF, as on a 1536-well plate. Match it ignoring case."""


def is_well(text: str) -> bool:
    return re.fullmatch(WELL, text.strip(), re.IGNORECASE) is not None


def normal_well(text: str) -> str:
    """`a1`, `A1` and `A01` are all `A01`. A name that is no row and column stays as it is."""
    text = text.strip()
    if not is_well(text):
        return text
    row = text.rstrip("0123456789")
    return f"{row.upper()}{int(text[len(row) :]):02}"
