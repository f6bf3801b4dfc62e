"""Run `farm` as a user does, and measure it with all the processes that it starts."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import psutil

SAMPLE_SECONDS = 1


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float  # of the whole machine, which must be idle otherwise
    gigabytes: float  # the peak sum of proportional set sizes, so shared pages count once
    result: dict[str, Any] = field(default_factory=dict)


def run_farm(line: str, manifest: Path, home: Path, *, watch_memory: bool = True) -> Usage:
    """An experiment, with its result."""
    arguments = ["-m", "farm", *line.split(), "--corpus", manifest, "--out", home / "out"]
    usage = run_python(arguments, home, sample_seconds=SAMPLE_SECONDS if watch_memory else None)
    return replace(usage, result=json.loads((home / "out/result.json").read_bytes()))


def run_python(
    arguments: Sequence[str | Path], home: Path, *, sample_seconds: float | None
) -> Usage:
    """Memory is read every `sample_seconds`, or never."""
    command = [sys.executable, *arguments]
    start, cpu_start, peak = time.monotonic(), _busy_cpu_seconds(), 0
    environment = os.environ | {"FARM_HOME": str(home)}
    process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    while True:
        try:
            status = process.wait(sample_seconds)
            break
        except psutil.TimeoutExpired:
            peak = max(peak, _memory(process))
    if status:
        raise subprocess.CalledProcessError(status, command)
    wall, cpu = time.monotonic() - start, _busy_cpu_seconds() - cpu_start
    return Usage(wall, cpu, peak / 1e9)


def _busy_cpu_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


def _memory(process: psutil.Process) -> int:
    total = 0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            rollup = Path(f"/proc/{member.pid}/smaps_rollup")
            with suppress(OSError, IndexError):
                total += 1024 * int(rollup.read_text().split("Pss:")[1].split()[0])
    return total
