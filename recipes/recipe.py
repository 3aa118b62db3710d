"""Recipes: named, versioned analyses, and the files that hold them."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from phasewatch.errors import UserError
from phasewatch.recipes.assay import Assay
from phasewatch.recipes.assays import ASSAYS
from phasewatch.recipes.detection import Partition, Segmentation, Teaching, hash_of_model
from phasewatch.settings import Settings, plain_key, suggest

FORMAT = 1
STANDARD_FOLDER = Path(__file__).parent / "standard"
FOLDER_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)\w[\w-]{0,63}", re.IGNORECASE)  # on Windows too


class RecipeFile(Settings):
    """A recipe as it is written."""

    format: int = Field(ge=1)
    assay: str
    name: str | None = None
    version: str = Field(default="1", pattern=r"^[\w.-]{1,32}$")
    teaching: Teaching = Teaching()
    segmentation: Segmentation = Segmentation()
    partition: Partition = Partition()
    settings: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _check_format(cls, table: Any) -> Any:
        """Comes before the check of keys: those that a newer format adds are not misspelt."""
        for key, value in table.items() if isinstance(table, Mapping) else ():
            if plain_key(key) == "format" and isinstance(value, int | float) and value > FORMAT:
                raise ValueError(f"format {value} is newer than this Phasewatch reads ({FORMAT}); upgrade Phasewatch")
        return table

    @field_validator("assay")
    @classmethod
    def _check_assay(cls, assay: str) -> str:
        if assay.lower() not in ASSAYS:
            raise ValueError(f"unknown assay {assay!r}; {suggest(assay.lower(), ASSAYS)}")
        return assay.lower()

    def over(self, standard: "RecipeFile") -> Self:
        """This recipe, with the standard one's settings where it gives none."""
        tables = {
            table: getattr(standard, table).model_copy(update=getattr(self, table).model_dump(exclude_unset=True))
            for table in ("teaching", "segmentation", "partition")
        }
        given = set(map(plain_key, self.settings))
        settings = {key: value for key, value in standard.settings.items() if key not in given} | self.settings
        return self.model_copy(update={**tables, "settings": settings})


@dataclass(frozen=True)
class Recipe:
    name: str
    """Safe as a folder name."""
    declared_version: str
    assay_name: str
    assay: Assay
    teaching: Teaching
    segmentation: Segmentation
    partition: Partition
    model_hash: str

    @cached_property
    def version(self) -> str:
        """The declared version and a hash of everything that decides the results, as in `1+3fa2c01d`."""
        content = json.dumps(self._content(), sort_keys=True)
        return f"{self.declared_version}+{hashlib.sha256(content.encode()).hexdigest()[:8]}"

    def __hash__(self) -> int:
        return hash((self.name, self.version))

    def to_json(self) -> str:
        heading = {"format": FORMAT, "name": self.name, "version": self.declared_version}
        return json.dumps(heading | self._content(), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The recipe that `to_json` stored. It keeps its model hash, whichever model is installed now."""
        table = json.loads(text)
        model_hash, source = table.pop("model_hash"), f"stored recipe {table['name']!r}"
        return cls._from_file(RecipeFile.check(table, source), table["name"], model_hash, source)

    @classmethod
    def _from_file(cls, file: RecipeFile, name: str, model_hash: str, source: str) -> Self:
        if not FOLDER_NAME.fullmatch(name):
            raise UserError(f"{source}: {name!r} cannot name a folder; set name to up to 64 letters, digits, _ and -")
        assay = ASSAYS[file.assay].check(file.settings, f"{source}, settings")
        return cls(name, file.version, file.assay, assay, file.teaching, file.segmentation, file.partition, model_hash)

    def _content(self) -> dict[str, Any]:
        tables = {
            "teaching": self.teaching,
            "segmentation": self.segmentation,
            "partition": self.partition,
            "settings": self.assay,
        }
        dumped = {key: table.model_dump(mode="json", by_alias=True) for key, table in tables.items()}
        return {"assay": self.assay_name, "model_hash": self.model_hash, **dumped}


def standard_names() -> list[str]:
    return sorted(path.stem for path in STANDARD_FOLDER.glob("*.toml"))


def load_recipe(name_or_file: str, base: Path) -> Recipe:
    """A standard recipe, named in any letter case, or a `.toml` file whose path counts from `base`."""
    lowered = name_or_file.strip().lower()
    if lowered.endswith(".toml"):
        path = base / os.path.expanduser(name_or_file.strip())  # noqa: PTH111 - Path raises for an unknown user
    elif lowered in standard_names():
        path = STANDARD_FOLDER / f"{lowered}.toml"
    else:
        hint = suggest(lowered, standard_names())
        raise UserError(f"unknown recipe {name_or_file!r} (a recipe file ends in .toml); {hint}")
    file = RecipeFile.read(path)
    if file.assay in standard_names():
        file = file.over(RecipeFile.read(STANDARD_FOLDER / f"{file.assay}.toml"))
    name = path.stem if file.name is None else file.name
    return Recipe._from_file(file, name, hash_of_model(file.teaching.model), str(path))
