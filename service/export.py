"""Results as files: the table as CSV, and masks as TIFF."""

import csv
from pathlib import Path, PurePosixPath

from natsort import natsort_keygen, ns

from phasewatch.recipes.assay import Step
from phasewatch.recipes.observation import Observation
from phasewatch.service.store import views
from phasewatch.service.store.database import Row, Store

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(store: Store, path: Path) -> None:
    """The view `results`, series by series."""
    sites = store.rows(
        """SELECT site.id, vessel.name, folder, first_run, well, site.name
        FROM site JOIN vessel ON vessel.id = vessel_id"""
    )
    natural = natsort_keygen(alg=ns.IGNORECASE)
    unfinished = path.with_name(f".{path.name}.unfinished")
    with unfinished.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(column for column, *_ in store.run("SELECT * FROM results LIMIT 0").description)
        of_site = (
            f"{views.select_results()} WHERE current AND result.site_id = ? ORDER BY result.position, result.recipe"
        )
        for site in sorted(sites, key=lambda site: natural(site[1:])):
            writer.writerows(map(_as_text, row) for row in store.run(of_site, [site["id"]]))
    unfinished.replace(path)


def _as_text(value: object) -> object:
    """A spreadsheet would run a name such as `=cmd()` as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


class MaskWriter:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder

    def write(self, row: Row, observation: Observation, step: Step) -> None:
        import tifffile  # spares a run without masks its import

        path = self._folder / row["recipe"] / self._name_for(self._store.get("file", row["file_id"]))
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, observation.at_image_size(step.mask), compression="zlib", compressionargs={"level": 1})

    def _name_for(self, file: Row) -> PurePosixPath:
        """The image's stem; its whole name if another frame in the folder has that stem."""
        stem = PurePosixPath(file["name"]).stem
        alike = self._store.rows(
            "SELECT name FROM file WHERE folder_id = ? AND retired = 0 AND chosen AND name BETWEEN ? AND ?",
            [file["folder_id"], f"{stem}.", f"{stem}/"],
        )
        shared = sum(PurePosixPath(other["name"]).stem == stem for other in alike) > 1
        folder = self._store.get("folder", file["folder_id"])["path"]
        return PurePosixPath(folder, f"{file['name'] if shared else stem}.tif")
