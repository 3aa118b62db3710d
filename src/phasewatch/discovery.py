"""Finding the classes that a package's modules define, so that adding one takes no other edit."""

import importlib
import pkgutil
from typing import TypeVar

T = TypeVar("T")


def subclasses_by_module(package: str, base: type[T]) -> dict[str, type[T]]:
    """For each module of `package` that defines a subclass of `base`: its name, and that class."""
    found = {}
    for entry in pkgutil.iter_modules(importlib.import_module(package).__path__):
        module = importlib.import_module(f"{package}.{entry.name}")
        for value in vars(module).values():
            if isinstance(value, type) and issubclass(value, base) and value.__module__ == module.__name__:
                found[entry.name] = value
    return found
