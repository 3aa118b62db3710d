"""The assays. Each module here defines one subclass of `Assay`, and gives it its name."""

from phasewatch.discovery import subclasses_by_module
from phasewatch.recipes.assay import Assay

ASSAYS = subclasses_by_module(__name__, Assay)
