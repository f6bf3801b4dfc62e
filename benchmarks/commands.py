"""Whole commands: how soon they answer, and how they grow with ten times the speakers.

Growth is measured on a synthetic corpus that nothing was tuned to (10 dialects, 44.1 kHz stereo,
seed 77), with the nested GMM ensemble from an empty FARM_HOME.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result
from benchmarks.whole_commands import run_farm
from farm.corpus.synthetic import WORDS, Design, write_corpus

ANSWERS = {
    "`farm --help`": "--help",
    "An unknown option": "calibrate --nonsense",
    "A bad `--set` for `gmm`": "calibrate --set components=many",
    "A bad `--set` for `cnn`": "ensemble --model cnn --set kernel=wide",
    "A bad `--set` for `auto`": "train --model auto --set depth=1 --out unused",
    "A bad `--set` for `farm fuse`": "fuse --set share=2",
}


def measure() -> Iterator[Result]:
    for work, arguments in ANSWERS.items():
        ours, numpy = best_wall_times(["-m", "farm", *arguments.split()], ["-c", "import numpy"])
        measured = f"{ours / numpy:.1f}× `import numpy`: {1000 * ours:.0f} ms"
        yield Result(work, measured, "5× at most", ours <= 5 * numpy)

    usage = []
    for speakers in (100, 1000):
        design = Design(
            dialects=10,
            sites=50,
            speakers=speakers,
            words=WORDS[20:30],
            continuous_seconds=0,
            rate=44_100,
            channels=2,
            seed=77,
        )
        with tempfile.TemporaryDirectory() as scratch:
            manifest = write_corpus(Path(scratch, "corpus"), design)
            usage.append(run_farm("ensemble", manifest, Path(scratch, "home")))
    small, large = usage
    ratio = large.wall_seconds / small.wall_seconds
    yield Result(
        "Ten times the speakers (1,000)",
        f"{ratio:.1f}× the time: {large.wall_seconds:.0f} s against {small.wall_seconds:.0f} s; "
        f"{large.gigabytes:.1f} GB against {small.gigabytes:.1f}",
        "12× at most; memory grows by under the 1 GB cache",
        ratio <= 12 and large.gigabytes - small.gigabytes < 1,
    )


def best_wall_times(*commands: list[str]) -> list[float]:
    best = [float("inf")] * len(commands)
    for _ in range(7):
        for index, arguments in enumerate(commands):
            start = time.perf_counter()
            subprocess.run([sys.executable, *arguments], capture_output=True, check=False)
            best[index] = min(best[index], time.perf_counter() - start)
    return best
