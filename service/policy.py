"""The user's wishes: which recipes run where, what is known about vessels, and what to alert on."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phasewatch.drivers.options import FolderOptions
from phasewatch.drivers.protocol import READING_METRICS
from phasewatch.drivers.vessel import VesselInfo
from phasewatch.errors import UserError
from phasewatch.recipes.recipe import Recipe, load_recipe
from phasewatch.service.alerts.rule import Rule
from phasewatch.service.config import Assignment, ConfigFile, VesselEntry
from phasewatch.service.selection import matches
from phasewatch.service.store.views import measured_metrics
from phasewatch.settings import suggest

DEFAULT_RECIPES = ("proliferation",)


class RecipeLibrary:
    """Recipes by the name or path that a user wrote, read once."""

    def __init__(self, base: Path) -> None:
        self._base = base
        self._lock = threading.Lock()
        self._loaded: dict[str, Recipe | str] = {}

    def get(self, references: Iterable[str]) -> list[Recipe]:
        """The distinct recipes that `references` name, or a UserError."""
        by_name: dict[str, Recipe] = {}
        for reference in references:
            with self._lock:
                recipe = self._loaded.get(reference) or self._loaded.setdefault(reference, self._load(reference))
            if isinstance(recipe, str):
                raise UserError(recipe)
            if by_name.setdefault(recipe.name.casefold(), recipe) != recipe:
                raise UserError(f"two different recipes are named {recipe.name!r}; give {reference} another name")
        return list(by_name.values())

    def is_outdated(self) -> bool:
        """Whether any recipe file has been edited since it was read."""
        with self._lock:
            loaded = dict(self._loaded)
        return any(self._load(name) != recipe for name, recipe in loaded.items() if name.lower().endswith(".toml"))

    def _load(self, reference: str) -> Recipe | str:
        try:
            return load_recipe(reference, self._base)
        except UserError as error:
            return str(error)


@dataclass(frozen=True)
class Policy:
    library: RecipeLibrary
    instruments: Mapping[str, FolderOptions]
    vessels: Sequence[VesselEntry] = ()
    assignments: Sequence[Assignment] = ()
    rules: Sequence[Rule] = ()
    overrides: VesselInfo = field(default_factory=VesselInfo)
    """Facts that win over all others: those from the command line."""

    def assigned(self, instrument: str, vessel_names: Sequence[str], well: str) -> list[str]:
        """All that the matching assignments name."""
        matching = (a for a in self.assignments if a.selects_vessel(instrument, vessel_names) and a.selects_well(well))
        return [recipe for assignment in matching for recipe in assignment.recipes] or list(DEFAULT_RECIPES)


def policy_of(file: ConfigFile) -> Policy:
    """The policy in a configuration, or a UserError if it names a recipe or metric that does not exist."""
    config, library = file.config, RecipeLibrary(file.base)
    try:
        for recipes in [*(entry.recipes for entry in config.assign), *(entry.recipes for entry in config.vessel)]:
            library.get(recipes or ())
        for rule in config.alert:
            _check_rule(rule)
        for selection in (*config.assign, *config.vessel, *config.alert):
            _check_instruments(selection.instrument, list(file.options))
    except UserError as error:
        raise UserError(f"{file.path}: {error}") from None
    return Policy(
        library=library,
        instruments=file.options,
        vessels=config.vessel,
        assignments=config.assign,
        rules=config.alert,
    )


def _check_rule(rule: Rule) -> None:
    metrics = [*measured_metrics(), *READING_METRICS]
    if rule.metric not in metrics:
        raise UserError(f"alert {rule.name!r}: unknown metric {rule.metric!r}; {suggest(rule.metric, metrics)}")


def _check_instruments(patterns: Sequence[str], names: Sequence[str]) -> None:
    for pattern in patterns:
        if not matches([pattern], *names):
            raise UserError(f"no instrument is named {pattern!r}; {suggest(pattern, names)}")
