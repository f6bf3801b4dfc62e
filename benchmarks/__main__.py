"""Run the named benchmarks, or all, and print the table of `docs/performance.md`."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import print_rows

THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def main() -> None:
    files = sorted(Path(__file__).parent.glob("*.py"))
    known = [file.stem for file in files if "\ndef measure(" in file.read_text()]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(known))
    names = parser.parse_args().names or known
    os.environ.update(dict.fromkeys(THREADS, "1"))
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # let BLAS pick its best kernels
        os.environ.pop(name, None)
    print("| Work | Measured | Target | |\n| --- | --- | --- | --- |", flush=True)
    for name in names:  # a process each, so that no benchmark inherits another's memory
        with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as process:
            process.submit(print_rows, name).result()


if __name__ == "__main__":
    main()
