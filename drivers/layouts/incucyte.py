"""Incucyte exports: `<prefix>_<well>_<site>_<time>`, with elapsed or calendar times."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePosixPath

from phasewatch.drivers.files import IMAGE_SUFFIXES
from phasewatch.drivers.layout import Layout, NotAFrame, bare, is_channel_name
from phasewatch.drivers.protocol import Clock, Identity, Stamp
from phasewatch.drivers.times import utc_ms
from phasewatch.drivers.wells import WELL

NAME = re.compile(
    rf"(?:(?P<prefix>.*)_)?(?P<well>{WELL})_(?P<site>\d{{1,6}})_"
    r"(?:(?P<year>\d{4})y(?P<month>\d\d)m(?P<day>\d\d)d_?|(?P<days>\d{1,4})d)(?P<hour>\d\d)h(?P<minute>\d\d)m"
    r"(?:_(?P<crop>\d{1,3}))?",
    re.IGNORECASE,
)


class Incucyte(Layout):
    @classmethod
    def recognises(cls, files: Sequence[PurePosixPath]) -> bool:
        named = [NAME.fullmatch(file.stem) is not None for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
        return any(named) and 2 * sum(named) >= len(named)

    def identify(self, file: PurePosixPath, stamp: Stamp) -> Identity:
        name = NAME.fullmatch(file.stem)
        if name is None:
            raise NotAFrame("the name is not like PREFIX_A1_1_00d07h00m or PREFIX_A1_1_2024y06m24d_18h17m")
        folders = list(file.parent.parts)
        vessel = name["prefix"] or ""
        *start, last_word = re.split(r"[_ ](?=[^_ ]*$)", vessel)
        if any(bare(word) in ("mask", "masks") for word in [last_word, *folders]):
            raise NotAFrame("a mask exported by the Incucyte software")
        if self._names_channel(last_word):
            vessel, channel = "".join(start), last_word
        else:
            channel = next(filter(self._names_channel, reversed(folders)), "")
        clock, position, flags = self._time(name, stamp)
        return self.identity(
            vessel=vessel,
            folders=[folder for folder in folders if folder != channel],
            well=name["well"],
            site=f"{int(name['site'])}-{int(name['crop'])}" if name["crop"] else name["site"],
            clock=clock,
            position=position,
            channel=channel,
            flags=flags,
        )

    def _names_channel(self, word: str) -> bool:
        named = self.options.phase_channel
        return is_channel_name(word) or (named is not None and bare(word) == bare(named))

    def _time(self, name: re.Match[str], stamp: Stamp) -> tuple[Clock, int, tuple[str, ...]]:
        hour, minute = int(name["hour"]), int(name["minute"])
        if name["days"]:
            return Clock.ELAPSED, ((int(name["days"]) * 24 + hour) * 60 + minute) * 60_000, ()
        try:
            time = datetime(int(name["year"]), int(name["month"]), int(name["day"]), hour, minute)
            return Clock.CALENDAR, *utc_ms(time, self.zone, stamp.modified_ns / 1e9)
        except ValueError as error:
            raise NotAFrame(f"the date in the name is impossible: {error}") from None
