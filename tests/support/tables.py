import numpy as np

from farm.evaluation.scores import ScoreTable


def score_table(dialects, scores, speakers=None, words=None, groups=None, kind="log_likelihood"):
    rows = np.arange(len(dialects))
    speakers = rows if speakers is None else np.asarray(speakers)
    return ScoreTable(
        rows=rows,
        words=0 * rows if words is None else np.asarray(words),
        speakers=speakers,
        groups=speakers if groups is None else np.asarray(groups),
        folds=speakers % 5 + 1,
        dialects=np.asarray(dialects),
        scores=np.asarray(scores, float),
        kind=kind,
    )


def noisy_scores(rng, dialects, strength, classes=3):
    """Exact log-likelihoods, up to a constant, of a Gaussian that is `strength` off centre."""
    heard = rng.normal(size=(len(dialects), classes)) + strength * np.eye(classes)[dialects]
    return heard * (strength or 1)
