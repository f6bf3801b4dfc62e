"""Run the named benchmarks, or all, and print their measurements and wall times as tables.

Each has a process of its own, with one thread for BLAS and Numba. A failure is reported, the
others go on, and the exit status is 1. A missed target is marked, and is no failure.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
# These use one core, and measure accuracy, memory or their own CPU time, so they run side by side,
# the longest first. The others measure wall time or race a peer, and get the machine to themselves.
SIDE_BY_SIDE = (
    *("voices", "word_lists", "intervals", "interviews", "audit_seeds", "reports"),
    *("distances_scale", "corpus_scale", "false_flags", "locating", "copies", "accent_strength"),
    *("probes", "screening", "audit", "store_scale"),
)


def run(name: str) -> tuple[float, int]:
    """Prints its rows. Returns its wall time and exit status."""
    start, code = time.monotonic(), f"import benchmarks.harness as h; h.print_rows({name!r})"
    done = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        done.stdout += f"| `{name}` | Its error is above, on stderr | | **failed** |\n"
    print(done.stdout, end="", flush=True)
    return time.monotonic() - start, done.returncode


def main() -> int:
    files = sorted(Path(__file__).parent.glob("*.py"))
    known = [file.stem for file in files if "\ndef measure(" in file.read_text()]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(known))
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no {', '.join(unknown)}. Choose from {', '.join(known)}.")
    os.environ.update(dict.fromkeys(THREADS, "1"))
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # let BLAS pick its best kernels
        os.environ.pop(name, None)

    print("| Work | Measured | Target | |\n| --- | --- | --- | --- |", flush=True)
    start = time.monotonic()
    runs = {name: run(name) for name in names if name not in SIDE_BY_SIDE}
    sharing = [name for name in SIDE_BY_SIDE if name in names]
    with ThreadPoolExecutor(2) as pool:
        runs.update(zip(sharing, pool.map(run, sharing), strict=True))

    print("\n| Benchmark | Wall time | |\n| --- | --- | --- |")
    for name, (seconds, status) in runs.items():
        print(f"| `{name}` | {seconds:.0f} s | {'**failed**' if status else ''} |")
    print(f"| All | {time.monotonic() - start:.0f} s | |")
    return int(any(status for _, status in runs.values()))


if __name__ == "__main__":
    sys.exit(main())
