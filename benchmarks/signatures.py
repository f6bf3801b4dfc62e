"""Log signatures of 1,024 paths of 60 points in 10 dimensions, to level 3, in the Lyndon basis.

Everyone gets one float64 array and one thread, and prepares beforehand. iisignature is timed in
each of its modes that gives this basis, pySigLib in both of its Lyndon methods (the faster one
returns coefficients on words, and skips the change of basis), and the fastest of each counts.
"""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import iisignature
import numpy as np

from benchmarks.harness import Result, best_times
from farm.features.signatures import log_signatures

PATHS, POINTS, DIMENSIONS, LEVEL = 1024, 60, 10, 3


def measure() -> Iterator[Result]:
    paths = np.random.default_rng(0).normal(size=(PATHS, POINTS, DIMENSIONS))
    ours = partial(log_signatures, paths, level=LEVEL)

    def compare(peer: str, modes: list[partial]) -> tuple[float, str]:
        np.testing.assert_allclose(ours(), modes[-1](), rtol=1e-4, atol=1e-3)
        own, *others = (seconds / PATHS * 1e6 for seconds in best_times(ours, *modes))
        ratio = min(others) / own
        return ratio, f"{ratio:.1f}× {peer} ({own:.1f} µs a path against {min(others):.1f})"

    work = f"Log signature, {POINTS} × {DIMENSIONS}, level {LEVEL}, batched"
    prepared = (iisignature.prepare(DIMENSIONS, LEVEL, mode) for mode in "COS")
    ratio, text = compare("iisignature", [partial(iisignature.logsig, paths, p) for p in prepared])
    yield Result(work, text, "10× iisignature's fastest mode", ratio >= 10)

    if find_spec("pysiglib"):
        import pysiglib

        pysiglib.prepare_log_sig(DIMENSIONS, LEVEL, method=2)
        modes = [partial(pysiglib.log_sig, paths, LEVEL, method=m, n_jobs=1) for m in (1, 2)]
        yield Result(work, compare("pySigLib", modes)[1])
