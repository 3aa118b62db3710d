"""Each well's latest figure, for `status`, the demo and Prometheus."""

from collections.abc import Iterator
from typing import NamedTuple

from phasewatch.service.rounds import Point, in_rounds
from phasewatch.service.store.clauses import ok_mean
from phasewatch.service.store.database import Row, Store

FRAMES_LOOKED_BACK = 3


class Latest(NamedTuple):
    instrument: str
    vessel: str
    vessel_folder: str
    well: str
    value: float


def latest_by_well(store: Store, metric: str, measured_since_s: float = 0) -> Iterator[Latest]:
    """The mean of the `ok` sites in each well's latest whole round that has any; a reused name gives its newest run."""
    vessels = store.rows(
        """SELECT vessel.*, instrument.name AS instrument, max(first_run) FROM vessel
        JOIN instrument ON instrument.id = instrument_id WHERE measured_s >= ?
        GROUP BY instrument.name, vessel.name, folder""",
        [measured_since_s],
    )
    for vessel in vessels:
        points_by_well: dict[str, list[Point]] = {}
        for row in _last_points(store, vessel, metric):
            points_by_well.setdefault(row["well"], []).append(Point(*row))
        for well, points in sorted(points_by_well.items()):
            rounds = in_rounds(points, vessel["clock"])
            if len(rounds) > 1 and len(rounds[-1].points) < len(rounds[-2].points):
                rounds.pop()
            values = [value for each in rounds[-FRAMES_LOOKED_BACK:] if (value := each.value) is not None]
            if values:
                yield Latest(vessel["instrument"], vessel["name"], vessel["folder"], well, values[-1])


def _last_points(store: Store, vessel: Row, metric: str) -> list[Row]:
    return store.rows(
        f"""SELECT position, site_id, well, {ok_mean(":path")}
        FROM site CROSS JOIN result ON result.site_id = site.id AND result.position IN (
            SELECT DISTINCT position FROM result WHERE site_id = site.id AND current
            ORDER BY position DESC LIMIT :count)
        WHERE vessel_id = :id AND current GROUP BY position, site_id ORDER BY position""",
        {"id": vessel["id"], "path": f"$.{metric}", "count": FRAMES_LOOKED_BACK},
    )
