"""A mixture of 600 components, on 40,000 real frames of 30 features, against scikit-learn's.

Frames and stopping rule are as in `benchmarks.gmm`; scikit-learn works in float64. Each side fits
once, in a process of its own, and its memory is that whole process's peak, libraries included.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Result, apart, best_times, peak_gigabytes

COMPONENTS = 600
FRAMES = 40_000


class Run(NamedTuple):
    seconds: float
    iterations: int
    held_out: float
    megabytes: float


def measure() -> Iterator[Result]:
    frames = apart(load)
    ours, peer = apart(our_fit, *frames), apart(peer_fit, *frames)
    gain = ours.held_out - peer.held_out
    yield Result(
        f"Whole GMM fit, {COMPONENTS} components, against scikit-learn",
        f"{peer.seconds / ours.seconds:.0f}×: {ours.seconds:.2f} s ({ours.iterations} iterations) "
        f"against {peer.seconds:.1f} s ({peer.iterations}); held out, {gain:+.2f} nat a frame",
        "20×",
        peer.seconds >= 20 * ours.seconds,
    )
    yield Result(
        "That fit's peak memory, whole process",
        f"1/{peer.megabytes / ours.megabytes:.1f}: {ours.megabytes:.0f} MB "
        f"against {peer.megabytes:.0f} MB",
        "1/5",
        peer.megabytes >= 5 * ours.megabytes,
    )


def load() -> tuple[np.ndarray, np.ndarray]:
    from benchmarks.gmm import real_frames
    from farm.models.mixtures.mixture import Mixture

    train, held_out = real_frames(FRAMES)
    Mixture(2).fit(train).log_likelihood(train)  # compiles, as only a machine's first run does
    return train, held_out


def our_fit(train: np.ndarray, held_out: np.ndarray) -> Run:
    from farm.models.mixtures.mixture import Mixture

    Mixture(2).fit(train[:100])  # loads the compiled code
    mixture = Mixture(COMPONENTS)
    (seconds,) = best_times(lambda: mixture.fit(train), repeats=1)
    return Run(
        seconds,
        mixture.iterations_,
        mixture.log_likelihood(held_out).mean(),
        1000 * peak_gigabytes(),
    )


def peer_fit(train: np.ndarray, held_out: np.ndarray) -> Run:
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(COMPONENTS, covariance_type="diag", random_state=0)
    (seconds,) = best_times(lambda: mixture.fit(train.astype(np.float64)), repeats=1)
    return Run(seconds, mixture.n_iter_, mixture.score(held_out), 1000 * peak_gigabytes())
