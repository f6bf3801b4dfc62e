"""What every benchmark shares.

A benchmark is a module whose `measure()` yields `Result`s; `python -m benchmarks NAME` runs it.
"""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
VERDICTS = {True: "met", False: "**missed**", None: ""}


@dataclass(frozen=True)
class Result:
    work: str
    measured: str  # the ratio, and the figures behind it
    target: str = ""
    met: bool | None = None  # None where there is no target


def corpus_manifest(name: str) -> Path:
    if "FARM_TEST_DATA" not in os.environ:
        raise SystemExit(f"Set FARM_TEST_DATA to the folder that holds corpora/{name}.")
    return Path(os.environ["FARM_TEST_DATA"]).resolve() / "corpora" / name / "manifest.csv"


def best_times(*works: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each work's least CPU seconds. They take turns, so that all meet the same conditions."""
    best = [float("inf")] * len(works)
    for _ in range(repeats):
        for index, work in enumerate(works):
            start = time.process_time()
            work()
            best[index] = min(best[index], time.process_time() - start)
    return best


def apart(work: Callable[..., T], *arguments: Any) -> T:
    """In a new process, which has its own imports and its own peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def peak_gigabytes(who: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def print_rows(name: str) -> None:
    for row in import_module(f"benchmarks.{name}").measure():
        print(f"| {row.work} | {row.measured} | {row.target} | {VERDICTS[row.met]} |", flush=True)
