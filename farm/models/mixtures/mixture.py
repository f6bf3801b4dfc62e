"""A Gaussian mixture with diagonal covariances, fitted by EM from a k-means start."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from farm.models.mixtures import kernels
from farm.models.mixtures.start import as_frames, feature_scale, seeds
from farm.models.vectors import aligned_zeros, whole_vectors

KMEANS_ROUNDS = 2
_BLOCK = 32_768  # frames summed in single precision, and between two chances to interrupt
_SHARP = 1e-6  # with a shared variance this small, an E-step gives a frame to the nearest mean


class Statistics(NamedTuple):
    """Sums over frames, weighted by each component's responsibility for them."""

    log_likelihood: float  # the mean for a frame
    counts: np.ndarray  # (components,)
    deviations: np.ndarray  # (components, features): of frame - mean
    squares: np.ndarray  # (components, features): of (frame - mean)²


@dataclass(eq=False)
class Mixture:
    """Beyond the frames themselves, no method's memory grows with frames times components.

    EM stops once a frame's mean log-likelihood gains less than `tolerance` nats. Between two
    iterations the parameters coast on by up to `momentum` times their last change (Nesterov's
    method, restarted when the likelihood falls). That leaves EM's fixed points as they are and
    saves about a third of the iterations; 0 gives plain EM.
    """

    components: int
    _: KW_ONLY
    seed: int = 0
    variance_floor: float = 0.01  # as a share of each feature's variance
    tolerance: float = 1e-3
    max_iterations: int = 100
    momentum: float = 0.85
    _room: tuple[np.ndarray, ...] = field(init=False, repr=False, default=())  # for the E-step

    @classmethod
    def of(cls, weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> Self:
        """A mixture with these parameters."""
        if means.ndim != 2 or variances.shape != means.shape or weights.shape != means.shape[:1]:
            raise ValueError("The weights, means and variances of a mixture differ in shape.")
        if not means.size:
            raise ValueError("A mixture needs a component and a feature.")
        mixture = cls(len(weights))
        mixture._adopt(weights, means, variances)
        return mixture

    def fit(self, frames: np.ndarray, *, scale: np.ndarray | None = None) -> Self:
        """Fit to (frames, features) as though each feature had been divided by `scale`.

        The scale, by default the frames' own deviation, is the unit of k-means' distances and of
        the variance floor. Nothing else in EM depends on units, so the frames need no copy.
        """
        frames = as_frames(frames)
        if not 1 <= self.components <= len(frames):
            raise ValueError(f"Cannot fit {self.components} components to {len(frames)} frames.")
        scale = feature_scale([frames]) if scale is None else scale.astype(np.float32)
        floor = self.variance_floor * scale**2
        equal = np.full(self.components, 1 / self.components, np.float32)
        sharp = np.tile(_SHARP * scale**2, (self.components, 1))
        self._adopt(equal, seeds(frames, self.components, scale, self.seed), sharp)
        self.variances_[:] = scale**2
        for _ in range(KMEANS_ROUNDS):
            kernels.fill_table(equal, self.means_, sharp, self._table)
            self._improve(frames, floor)
        kernels.fill_table(self.weights_, self.means_, self.variances_, self._table)
        return self.refine(frames, scale=scale)

    def refine(self, frames: np.ndarray, *, scale: np.ndarray | None = None) -> Self:
        """Run EM from the present parameters, in place. To keep the original, refine a `copy`."""
        frames = as_frames(frames)
        scale = feature_scale([frames]) if scale is None else scale.astype(np.float32)
        floor = self.variance_floor * scale**2
        parameters = (self.weights_, self.means_, self.variances_)
        last = [values.copy() for values in parameters]
        self.log_likelihood_, self.iterations_, streak, momentum = -np.inf, 0, 0, 0.0
        while self.iterations_ < self.max_iterations:
            likelihood = self._improve(frames, floor)
            gain, self.log_likelihood_ = likelihood - self.log_likelihood_, likelihood
            self.iterations_ += 1
            overshot = gain < 0 and momentum > 0
            settled = abs(gain) < self.tolerance and not overshot
            if settled or self.iterations_ == self.max_iterations:
                break
            streak = 0 if overshot else streak + 1
            momentum = min(self.momentum, max(streak - 1, 0) / (streak + 2))
            kernels.carry_on(momentum, floor, *parameters, *last)
            kernels.fill_table(*parameters, self._table)
        kernels.fill_table(*parameters, self._table)
        self._room = ()
        return self

    def step(self, frames: np.ndarray, floor: np.ndarray) -> float:
        """One plain EM iteration; returns the mean log-likelihood from before it."""
        likelihood = self._improve(frames, floor)
        kernels.fill_table(self.weights_, self.means_, self.variances_, self._table)
        return likelihood

    def log_likelihood(self, frames: np.ndarray) -> np.ndarray:
        """Of each frame, in nats."""
        return self._score(frames, np.empty(0, np.int32))

    def assign(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's log-likelihood, and its likeliest component."""
        winners = np.empty(len(frames), np.int32)
        return self._score(frames, winners), winners

    def statistics(self, frames: np.ndarray) -> Statistics:
        likelihood, counts, moments = self._expect(frames)
        deviations, squares = moments[:, :, : self.means_.shape[1]].swapaxes(0, 1).copy()
        return Statistics(likelihood, counts.copy(), deviations, squares)

    def copy(self, **settings: Any) -> Self:
        """The same parameters, perhaps with other settings for `refine`."""
        twin = replace(self, **settings)
        twin._adopt(self.weights_, self.means_, self.variances_)
        return twin

    def keep(self, components: np.ndarray) -> Self:
        """A mixture of these components alone, with weights that add up to 1 again."""
        weights = self.weights_[components]
        return self.of(
            weights / weights.sum(), self.means_[components], self.variances_[components]
        )

    def _adopt(self, weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
        self.weights_, self.means_, self.variances_ = (
            np.array(values, np.float32, order="C") for values in (weights, means, variances)
        )
        self._table = kernels.empty_table(*means.shape)
        self._room = ()
        kernels.fill_table(self.weights_, self.means_, self.variances_, self._table)

    def _improve(self, frames: np.ndarray, floor: np.ndarray) -> float:
        likelihood, counts, moments = self._expect(frames)
        kernels.maximise(counts, moments, floor, self.weights_, self.means_, self.variances_)
        return likelihood

    def _checked(self, frames: np.ndarray) -> np.ndarray:
        frames = as_frames(frames)
        if frames.shape[1] != self.means_.shape[1]:
            raise ValueError(
                f"The frames have {frames.shape[1]} features, the mixture {self.means_.shape[1]}."
            )
        return frames

    def _score(self, frames: np.ndarray, winners: np.ndarray) -> np.ndarray:
        likelihoods = np.empty(len(frames), np.float32)
        peaks = np.empty((2, kernels.TILE), np.float32)
        room = kernels.workspace(self._table)
        kernels.score(self._checked(frames), self._table, *room, peaks, likelihoods, winners)
        return likelihoods

    def _expect(self, frames: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        frames = self._checked(frames)
        components, width = self.means_.shape
        if not self._room:
            padded = whole_vectors(width)
            self._room = (
                aligned_zeros(components, padded),
                *kernels.workspace(self._table),
                np.empty((2, kernels.TILE), np.float32),
                np.empty(kernels.TILE * components + 8, np.int64),
                np.empty(components),
                aligned_zeros(components, 2, padded),
            )
        means, *_, counts, moments = self._room
        means[:, :width] = self.means_
        counts.fill(0)
        likelihood, earlier = 0.0, None
        for start in range(0, len(frames), _BLOCK):
            if start:
                earlier = moments.astype(np.float64) if earlier is None else earlier + moments
            moments.fill(0)
            likelihood += kernels.expect(frames[start : start + _BLOCK], self._table, *self._room)
        if earlier is not None:
            moments += earlier
        return likelihood / len(frames), counts, moments
