"""`phasewatch export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from phasewatch.errors import UserError
from phasewatch.service.cli import common


class Format(StrEnum):
    CTC = "ctc"


def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    file_format: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="ctc: tracks, for the Cell Tracking Challenge.")
    ],
    config: common.ConfigOption = common.DEFAULT_CONFIG,
    store: common.StoreOption = None,
    vessel: Annotated[str | None, typer.Option(help="A name or wildcard; default all.")] = None,
    wells: Annotated[str | None, typer.Option(help="Such as 'A1,B2-B6'; default all.")] = None,
) -> None:
    """Write stored results as files."""
    from phasewatch.service.export import ctc
    from phasewatch.service.selection import WellSelection
    from phasewatch.service.store.database import open_reader

    selection = WellSelection.check(common.given(vessel=vessel, wells=wells), common.COMMAND_LINE)
    # One transaction, so that a running daemon does not change the tracks midway.
    with open_reader(common.store_path(config, store)) as reader, reader.transaction():
        if not (tracked := ctc.tracked_series(reader, selection)):
            raise UserError("there are no tracks to export: they come from the recipe motility")
        try:
            if out.exists() and any(out.iterdir()):
                raise UserError(f"{out} is not empty; choose another --out")
            for series in tracked:
                folder = ctc.folder_for(series, out)
                print(f"{folder}: {ctc.write_ctc(reader, series, folder)} frames", flush=True)
        except OSError as error:
            raise UserError(f"cannot write {error.filename or out}: {error.strerror}") from None
