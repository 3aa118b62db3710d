"""Score `phasewatch analyze` on real images with truth: python benchmarks/accuracy.py DATA

docs/recipes.md describes the folder DATA.
"""

import argparse
import csv
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray

PC3_MARKED_ROWS = 1551
"""Cell centres are marked only above this row."""
SCORES = ("Dice", "Confluency error, points", "Count error, %")


@dataclass(frozen=True)
class Case:
    source: str
    image: Path
    um_per_px: float
    mask: NDArray[np.bool_] | None = None
    count: int | None = None
    rows: int | None = None
    """How many rows of the image the truth covers, if not all."""


def read(path: Path) -> NDArray[Any]:
    image = cv2.imread(str(path), cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise SystemExit(f"cannot read {path}")
    return image


def cells_in(labels: NDArray[Any]) -> int:
    return len(np.unique(labels[labels > 0]))


def cases(data: Path) -> Iterator[Case]:
    for row in csv.DictReader((data / "cells/manifest.csv").read_text().splitlines()):
        if row["folder"].startswith("check"):
            folder = data / "cells" / row["folder"]
            image = next(folder.glob(f"images/{row['name']}.*"))
            labels = read(folder / "labels" / f"{row['name']}.png")
            count = cells_in(labels) if row["truth"] == "instance" else None
            yield Case(folder.name, image, float(row["um_per_px"]), labels > 0, count)
    for image in sorted(data.glob("wound/pc3/*/images/*")):
        _header, *points = (image.parents[1] / "points" / f"{image.stem}.csv").read_text().split()
        yield Case("pc3", image, 1.2245, count=len(points), rows=PC3_MARKED_ROWS)
    for image in sorted(data.glob("tracking/c2c12/01/*")):
        tracks = read(image.parents[1] / f"01_GT/TRA/man_track{image.name[1:]}")
        yield Case("c2c12", image, 1.3, count=cells_in(tracks))


def analyze(batch: list[Case], work: Path) -> dict[tuple[str, str], dict[str, str]]:
    """Run the command on cases of one pixel size, into `work / "out"`. Gives its rows by image stem and recipe."""
    images = work / "images"
    images.mkdir()
    for case in batch:
        if case.rows:
            tifffile.imwrite(images / f"{case.image.stem}.tif", read(case.image)[: case.rows])
        else:
            shutil.copyfile(case.image, images / case.image.name)
    command = [sys.executable, "-m", "phasewatch", "analyze", str(images), "--stills", "--masks"]
    command += ["--um-per-px", str(batch[0].um_per_px), "--recipe", "proliferation", "--recipe", "count"]
    subprocess.run([*command, "--out", str(work / "out")], check=True, stdout=sys.stderr)
    with (work / "out/results.csv").open(encoding="utf-8-sig", newline="") as file:
        return {(Path(row["file"]).stem, row["recipe"]): row for row in csv.DictReader(file)}


def score(case: Case, rows: dict[tuple[str, str], dict[str, str]], out: Path) -> dict[str, float]:
    cover, count = (rows[case.image.stem, recipe] for recipe in ("proliferation", "count"))
    if not (cover["confluency_pct"] and count["cell_count"]):
        raise SystemExit(f"{case.image} was not measured: {cover['status']}, {cover['flags']}")
    dice, confluency_error, count_error = SCORES
    scores = {"not ok": float({cover["status"], count["status"]} != {"ok"})}
    if case.mask is not None:
        found = tifffile.imread(out / "masks/proliferation" / f"{case.image.stem}.tif") > 0
        scores[dice] = 2 * (found & case.mask).sum() / (found.sum() + case.mask.sum())
        scores[confluency_error] = abs(float(cover["confluency_pct"]) - 100 * case.mask.mean())
    if case.count:
        scores[count_error] = 100 * abs(float(count["cell_count"]) / case.count - 1)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    batches: dict[tuple[str, float], list[Case]] = defaultdict(list)
    for case in cases(parser.parse_args().data):
        batches[case.source, case.um_per_px].append(case)

    frames_of: dict[str, list[dict[str, float]]] = defaultdict(list)
    for (source, _), batch in batches.items():
        with tempfile.TemporaryDirectory() as work:
            rows = analyze(batch, Path(work))
            frames_of[source] += [score(case, rows, Path(work) / "out") for case in batch]

    print("| Set | Frames | Not ok |", " | ".join(SCORES), "|\n" + "|---" * (3 + len(SCORES)) + "|")
    for source, frames in frames_of.items():
        columns = [[frame[name] for frame in frames if name in frame] for name in SCORES]
        means = [
            f"{mean(values):.{digits}f}" if values else "" for values, digits in zip(columns, (3, 2, 1), strict=True)
        ]
        print(f"| {source} | {len(frames)} | {sum(frame['not ok'] for frame in frames):.0f} |", " | ".join(means), "|")


if __name__ == "__main__":
    main()
