"""Successive halving beside the full grid of Table 7.1, on two words of `dutch-words`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result, corpus_manifest
from benchmarks.whole_commands import run_farm


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as home:
        halving, grid = (
            run_farm(
                f"calibrate --words armen,deeg --search {search}",
                corpus_manifest("dutch-words"),
                Path(home),
            ).result
            for search in ("halving", "grid")
        )
    low, high = grid["balanced_accuracy_interval"]
    fits = halving["work"]["fits_run"]
    yield Result(
        "Halving's nested accuracy / balanced accuracy",
        f"{halving['accuracy']:.1%} / {halving['balanced_accuracy']:.1%} in {fits:,} fits; "
        f"grid {grid['accuracy']:.1%} / {grid['balanced_accuracy']:.1%} "
        f"({low:.1%} to {high:.1%}) in {fits + grid['work']['fits_run']:,}",
        "within the grid's interval",
        low <= halving["balanced_accuracy"] <= high,
    )
