"""Time and memory of reading a corpus, at 65,000 and 650,000 rows.

Each speaker has one WAV file of noise with 130 words of 30 ms, so that the cost of rows shows and
the audio fits a temporary folder. Each step runs in a new process; its CPU time and peak resident
memory are counted from the end of its imports.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import Result, apart, peak_gigabytes
from farm.corpus.importing.importer import import_corpus
from farm.corpus.importing.request import Request
from farm.corpus.load import load_corpus

SIZES = (65_000, 650_000)
WORDS = 130
STEPS = ("Import from TextGrids", "First check, decoding all audio", "Second check, cached")


def measure() -> Iterator[Result]:
    costs = []
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            _write_corpus(Path(folder), rows // WORDS)
            costs.append([apart(_cost, step, Path(folder), rows) for step in STEPS])
    for step, small, large in zip(STEPS, *costs, strict=True):
        growth = [after / before for before, after in zip(small, large, strict=True)]
        yield Result(
            f"{step}: {SIZES[0]:,} and {SIZES[1]:,} rows",
            f"{growth[0]:.1f}× the time ({small[0]:.1f} and {large[0]:.1f} s), "
            f"{growth[1]:.1f}× the memory ({small[1]:.0f} and {large[1]:.0f} MB)",
            "in proportion: at most 12×",
            max(growth) <= 12,
        )


def _write_corpus(folder: Path, speakers: int) -> None:
    random = np.random.default_rng(0)
    end = WORDS * 0.03
    grid = f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n{end}\n<exists>\n1\n'
    grid += f'"IntervalTier"\n"words"\n0\n{end}\n{WORDS}\n'
    grid += "".join(f'{n * 0.03:.2f}\n{(n + 1) * 0.03:.2f}\n"w{n % 43}"\n' for n in range(WORDS))
    for speaker in range(speakers):
        samples = random.integers(-3000, 3000, round(end * 8000), np.int16)
        soundfile.write(folder / f"s{speaker}.wav", samples, 8000)
        (folder / f"s{speaker}.TextGrid").write_text(grid)
    people = "".join(f"s{n},d{n % 7},site{n % 42}\n" for n in range(speakers))
    (folder / "speakers.csv").write_text(f"speaker,dialect,site\n{people}")


def _cost(step: str, folder: Path, rows: int) -> tuple[float, float]:
    os.environ["FARM_HOME"] = str(folder / "home")
    manifest = folder / "manifest.csv"
    seconds, megabytes = time.process_time(), 1000 * peak_gigabytes()
    if step == STEPS[0]:
        request = Request(
            sources=[folder], speakers=folder / "speakers.csv", out=manifest, labels_are="words"
        )
        table = import_corpus(request)[0]
    else:
        table = load_corpus(manifest).utterances
    if len(table) != rows:
        raise RuntimeError(f"{step} gave {len(table)} of {rows} rows")
    return time.process_time() - seconds, 1000 * peak_gigabytes() - megabytes
