"""Laying the sources of vessel metadata over each other, and acting on what changes."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from phasewatch.drivers.protocol import Clock
from phasewatch.drivers.times import utc_candidates_ms
from phasewatch.errors import UserError
from phasewatch.recipes.recipe import Recipe
from phasewatch.service.ledger import queue
from phasewatch.service.pipeline.series import Series
from phasewatch.service.policy import DEFAULT_RECIPES, Policy
from phasewatch.service.selection import matches
from phasewatch.service.store import events
from phasewatch.service.store.database import EARLIEST, Row, Store
from phasewatch.service.store.recipes import recipe_id_of, stored_recipe


def described_by(store: Store, instrument_id: int, folder: str) -> list[int]:
    """The vessels with images in or below `folder`."""
    rows = store.rows(
        """SELECT DISTINCT vessel_id FROM folder JOIN place ON place.folder_id = folder.id WHERE instrument_id = :id
        AND (:path IN ('', path) OR substr(path, 1, length(:path) + 1) = :path || '/')""",
        {"id": instrument_id, "path": folder},
    )
    return [row["vessel_id"] for row in rows]


def refresh(store: Store, policy: Policy, vessel_id: int) -> None:
    """Work out a vessel's facts and recipes, and queue whatever a change of them calls for."""
    vessel = store.get("vessel", vessel_id)
    instrument = store.get("instrument", vessel["instrument_id"])["name"]
    facts = _facts(store, policy, vessel, instrument)
    sites = store.rows("SELECT * FROM site WHERE vessel_id = ?", [vessel_id])
    names = [vessel["name"], facts.get("name", vessel["name"])]
    plans, problem = {}, None
    for site in sites:
        assigned = policy.assigned(instrument, names, site["well"])
        try:
            plans[site["id"]] = _replan(store, site, policy.library.get(facts.get("recipes", assigned)))
        except UserError as error:
            problem = f"{vessel['name']} keeps its recipes: {error}"
            kept = [stored_recipe(store, recipe_id) for recipe_id in json.loads(site["plan"])]
            plans[site["id"]] = _replan(store, site, kept or policy.library.get(DEFAULT_RECIPES))
    events.set_fault(store, instrument, f"recipes:{vessel_id}", problem, vessel["name"])
    facts["recipes"] = ",".join(sorted({name for plan in plans.values() for name in plan}))
    if facts == json.loads(vessel["facts"]):
        return

    start_ms = interval_ms = None
    if "start_time" in facts and vessel["clock"] != Clock.CALENDAR:
        start = datetime.fromisoformat(facts["start_time"])
        start_ms = utc_candidates_ms(start, policy.instruments[instrument].zone)[0]
    if "interval_s" in facts and vessel["clock"] == Clock.INDEX:
        interval_ms = round(facts["interval_s"] * 1000)
    changes = {"start_ms": start_ms, "interval_ms": interval_ms, "um_per_px": facts.get("um_per_px")}
    store.update("vessel", vessel_id, facts=json.dumps(facts), revision=vessel["revision"] + 1, **changes)
    events.announce(store, "vessel", "vessel.id = ?", [vessel_id])
    if (start_ms, interval_ms) != (vessel["start_ms"], vessel["interval_ms"]):
        events.announce_times_again(store, vessel_id, EARLIEST)
    for site in sites if vessel["revision"] else ():
        if changes["um_per_px"] != vessel["um_per_px"]:
            queue.measure_again(store, site, "1", [])
        elif interval_ms != vessel["interval_ms"]:
            Series(store, site["id"]).replay_all()


def _facts(store: Store, policy: Policy, vessel: Row, instrument: str) -> dict[str, Any]:
    """From weakest to strongest: the instrument, the configuration, sidecars from far to near, the command line."""
    descriptions = list(_descriptions(store, vessel))
    facts = policy.instruments[instrument].vessel_facts()

    def add(source: str) -> None:
        for description in descriptions:
            for pattern, given in json.loads(description["vessels"]).items():
                if description["source"] == source and matches([pattern], vessel["name"]):
                    facts.update(given)

    add("instrument")
    for entry in policy.vessels:
        if entry.selects_vessel(instrument, [vessel["name"]]):
            facts.update(entry.facts())
    add("sidecar")
    return facts | policy.overrides.facts()


def _descriptions(store: Store, vessel: Row) -> Iterator[Row]:
    places = store.rows("SELECT path FROM place JOIN folder ON id = folder_id WHERE vessel_id = ?", [vessel["id"]])
    paths = [PurePosixPath(place["path"]) for place in places]
    for parts in sorted({folder.parts for path in paths for folder in (path, *path.parents)}):
        yield from store.rows(
            "SELECT * FROM description WHERE instrument_id = ? AND folder = ? ORDER BY file",
            [vessel["instrument_id"], "/".join(parts)],
        )


def _replan(store: Store, site: Row, recipes: list[Recipe]) -> list[str]:
    """Make `recipes` the site's plan, and return their names."""
    before, after = json.loads(site["plan"]), [recipe_id_of(store, recipe) for recipe in recipes]
    if after != before:
        store.update("site", site["id"], plan=json.dumps(after))
        had = {stored_recipe(store, recipe_id).name for recipe_id in before}
        added = [recipe for recipe, recipe_id in zip(recipes, after, strict=True) if recipe_id not in before]
        # A new version applies from now on, unless its results depend on earlier frames.
        if before and any(recipe.name not in had or recipe.assay.stateful for recipe in added):
            queue.enqueue(store, site["vessel_id"], "site_id = ?", [site["id"]], anew=True)
    return [recipe.name for recipe in recipes]
