"""The store keeps every recipe version that it has results of, whole."""

from functools import lru_cache

from phasewatch.recipes.recipe import Recipe
from phasewatch.service.store.database import Store

_parsed = lru_cache(maxsize=256)(Recipe.from_json)


def recipe_id_of(store: Store, recipe: Recipe) -> int:
    key = {"name": recipe.name, "version": recipe.version}
    if row := store.find("recipe", **key):
        return int(row["id"])
    return store.insert("recipe", {**key, "model_hash": recipe.model_hash, "definition": recipe.to_json()})


def stored_recipe(store: Store, recipe_id: int) -> Recipe:
    return _parsed(store.get("recipe", recipe_id)["definition"])
