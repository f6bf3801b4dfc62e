"""One split into training, validation and test speakers, as the thesis makes in 6.4.1 and 6.5."""

import numpy as np

from farm.codes import pair_counts
from farm.evaluation.folds import Fold, Split


def fixed_split(
    dialects: np.ndarray, groups: np.ndarray, fitness: np.ndarray, share: float, seed: int
) -> Fold:
    """Hold out about `share` of each dialect, half to validate and half to test.

    The arrays have a value for each speaker. Whole groups are held out, those of highest mean
    `fitness` first and those of none never. Each dialect keeps a group for training.
    """
    counts = pair_counts(groups, dialects)
    mean_fitness = np.bincount(groups, fitness) / counts.sum(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    order = shuffled[np.argsort(-mean_fitness[shuffled], kind="stable")]

    training, wanted = counts.sum(axis=0), share / 2 * counts.sum(axis=0)
    held = np.zeros((2, counts.shape[1]), int)  # test, then validation
    places = np.full(len(counts), -1)
    for group in order[mean_fitness[order] > 0]:
        own, main = counts[group], counts[group].argmax()
        place = held[:, main].argmin()
        is_short = not held[place, main] or held[place, main] + own[main] / 2 < wanted[main]
        if is_short and (training > own)[own > 0].all():
            places[group] = place
            held[place] += own
            training = training - own
    train, test, validation = (np.flatnonzero(places[groups] == place) for place in (-1, 0, 1))
    return Fold(Split(1, train, test), (Split(1, train, validation),))
