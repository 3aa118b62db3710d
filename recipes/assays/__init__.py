"""The assays. Each module here defines one subclass of `Assay`, and gives it its name."""

import importlib
import pkgutil

from phasewatch.recipes.assay import Assay


def _assay_in(module_name: str) -> type[Assay]:
    module = importlib.import_module(f"{__name__}.{module_name}")
    defined = [
        member
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Assay) and member.__module__ == module.__name__
    ]
    if len(defined) != 1:
        raise TypeError(f"{module.__name__} must define one subclass of Assay, not {len(defined)}")
    return defined[0]


ASSAYS: dict[str, type[Assay]] = {
    module.name: _assay_in(module.name) for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")
}
