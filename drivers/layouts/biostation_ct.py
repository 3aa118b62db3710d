"""Nikon BioStation CT: PNGs listed in `micro.csv` files. Not yet checked against an instrument."""

import re
import zlib
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import PurePosixPath

from pydantic import Field, field_validator

from phasewatch.drivers.files import stamp_of
from phasewatch.drivers.layout import IndexUpdate, Layout, NotAFrame, NotYetAFrame
from phasewatch.drivers.micro_csv import Headings, MicroCsv, Row
from phasewatch.drivers.options import FolderOptions
from phasewatch.drivers.protocol import Clock, Description, Identity, Stamp
from phasewatch.drivers.times import parse_time, time_spellings, utc_candidates_ms, utc_ms
from phasewatch.drivers.vessel import VesselInfo
from phasewatch.drivers.wells import FLASK_WELL, WELL
from phasewatch.errors import UserError
from phasewatch.settings import Texts, UmPerPx

UM_PER_PX = {2: 4.016, 4: 1.976, 10: 0.791, 20: 0.397, 40: 0.200}
INDEX_SPELLINGS = ("micro.csv", "Micro.csv", "micro.CSV", "Micro.CSV", "MICRO.CSV")
WELL_IN_NAME = re.compile(rf"(?:well[ _-]?)?(?<![A-Z0-9])(?P<well>{WELL})(?![A-Z0-9])", re.IGNORECASE)


class BioStationOptions(FolderOptions):
    folder_pattern: str | None = None
    """A regular expression on the path of a `micro.csv`'s folder, with groups `vessel`, `well` and `site`."""
    time_format: str | None = None
    objectives: dict[int, UmPerPx] = Field(default_factory=dict)
    """Pixel sizes by magnification, over the built-in ones."""
    headings: Headings = Headings()
    skip_folders: Texts = ("_macros", "_headerfiles", "_truth")

    @field_validator("folder_pattern")
    @classmethod
    def _compiles(cls, expression: str) -> str:
        try:
            groups = set(re.compile(expression).groupindex)
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        if "vessel" not in groups or groups - {"vessel", "well", "site"}:
            raise ValueError("it needs the group (?P<vessel>...), and may have well and site")
        return expression


class BioStationCt(Layout):
    Options = BioStationOptions
    options: BioStationOptions
    index_name = "micro.csv"

    def __init__(self, options: BioStationOptions) -> None:
        super().__init__(options)
        self._um_per_px = {float(power): size for power, size in (UM_PER_PX | options.objectives).items()}
        self._parsed = lru_cache(maxsize=8)(self._parse)
        self._read_up_to: dict[PurePosixPath, tuple[Stamp, int, int]] = {}

    @classmethod
    def recognises(cls, files: Sequence[PurePosixPath]) -> bool:
        return any(file.name.lower() == cls.index_name for file in files)

    def identify(self, file: PurePosixPath, stamp: Stamp) -> Identity:
        self._refuse_skipped_folders(file)
        index = self._index_above(file)
        table = self._table(index)
        row = table.row_of(str(file.relative_to(index.parent)))
        if row is None:
            raise NotYetAFrame(f"not listed in {index}")
        vessel, folders, well, point = self._place(index.parent)
        position, flags = self._instant(table, row, stamp)
        return self.identity(
            vessel=vessel,
            folders=folders,
            well=well,
            site="-".join(filter(None, [point, str(table.site_of(row))])),
            clock=Clock.CALENDAR,
            position=position,
            channel=row.channel,
            um_per_px=self._um_per_px.get(row.objective or 0),
            flags=flags,
        )

    def read_index(self, file: PurePosixPath, stamp: Stamp, recorded: Stamp | None) -> IndexUpdate:
        self._refuse_skipped_folders(file)
        # Rows are appended, so while the start of the text is the same only the rest is news.
        read, length, checksum = self._read_up_to.pop(file, (None, 0, 0))
        table = self._table(file)
        if read != recorded or zlib.crc32(table.text[:length].encode()) != checksum:
            length = 0
        whole_lines = table.text[: table.text.rfind("\n") + 1]
        self._read_up_to[file] = stamp, len(whole_lines), zlib.crc32(whole_lines.encode())
        try:
            info = VesselInfo.check(table.vessel_facts(), str(file))
        except UserError as error:
            raise NotAFrame(str(error)) from None
        return IndexUpdate(
            files=[str(file.parent / row.file) for row in table.rows_from(length)],
            description=Description(str(file), "instrument", {"*": info} if info.facts() else {}),
            finished=table.finished,
        )

    def _refuse_skipped_folders(self, file: PurePosixPath) -> None:
        for word in self.options.skip_folders:
            if word.lower() in str(file.parent).lower():
                raise NotAFrame(f"in a {word} folder")

    def _index_above(self, file: PurePosixPath) -> PurePosixPath:
        for folder in file.parents:
            for name in INDEX_SPELLINGS:
                if (self.root / folder / name).is_file():
                    return folder / name
        raise NotYetAFrame("no micro.csv lies beside or above it")

    def _table(self, index: PurePosixPath) -> MicroCsv:
        stamp = stamp_of((self.root / index).stat())
        table = self._parsed(index, stamp)
        if not table.finished:
            self._parsed.cache_clear()
        return table

    def _parse(self, index: PurePosixPath, stamp: Stamp) -> MicroCsv:
        return MicroCsv(self.root / index, stamp, self.options.headings, finished=self.finished)

    def _place(self, folder: PurePosixPath) -> tuple[str, Sequence[str], str, str]:
        """Vessel, the folders down to it, well, and the name of the point within the well if a folder gives one."""
        if self.options.folder_pattern:
            match = re.search(self.options.folder_pattern, str(folder))
            if match is None:
                raise NotAFrame(f"the folder {folder} does not match folder_pattern")
            found = match.groupdict("")
            above = PurePosixPath(str(folder)[: match.start("vessel")]).parts
            return found["vessel"], above, found.get("well") or FLASK_WELL, found.get("site", "")
        parts = folder.parts
        # A name such as T25 is a vessel, unless a vessel's folder lies above it.
        for depth in range(len(parts) - 1, max(len(parts) - 3, 0), -1):
            if match := WELL_IN_NAME.search(parts[depth]):
                rest = [WELL_IN_NAME.sub("", parts[depth], count=1).strip(" _-"), *parts[depth + 1 :]]
                return parts[depth - 1], parts[: depth - 1], match["well"], "-".join(filter(None, rest))
        if len(parts) > 1:
            return parts[-2], parts[:-2], parts[-1], ""
        if parts and re.fullmatch(r"[A-P]\d\d?", parts[0], re.IGNORECASE):
            return self.root.name, (), parts[0], ""
        return folder.name or self.root.name, (), FLASK_WELL, ""

    def _instant(self, table: MicroCsv, row: Row, stamp: Stamp) -> tuple[int, tuple[str, ...]]:
        time = self._wall_clock(row)
        candidates = utc_candidates_ms(time, self.zone)
        if len(candidates) > 1:
            # In the hour that a clock change repeats, a row that steps back in time is in the second pass.
            for earlier in table.rows_before(row):
                before = self._wall_clock(earlier)
                if len(utc_candidates_ms(before, self.zone)) == 1:
                    break
                same_place = table.site_of(earlier) == table.site_of(row) and earlier.channel == row.channel
                if before > time or (before == time and same_place):
                    return candidates[1], ()
        return utc_ms(time, self.zone, stamp.modified_ns / 1e9)

    def _wall_clock(self, row: Row) -> datetime:
        try:
            if self.options.time_format:
                return datetime.strptime(row.time, self.options.time_format)
            # File names are thought to start with the date, which settles the order of day and month.
            name = PurePosixPath(row.file).name
            named = [time for time in time_spellings(row.time) if name.startswith(f"{time:%y%m%d}")]
            return named[0] if named else parse_time(row.time)
        except ValueError as error:
            raise NotAFrame(f"its time in micro.csv: {error}, or set time_format") from None
