"""Outcomes to publish. `python -m tests.reporting.outcomes OUT KEY CHILDREN` publishes one."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from farm.evaluation.outcome import (
    Accuracy,
    Chart,
    ChildRun,
    Confusion,
    Dendrogram,
    Outcome,
    Section,
    Series,
    Table,
)

AWKWARD = ["<b>", "=1+1", "$x$", "../x", "å", "NA", "_a&b%"]


def small(key="abc123", children=2, **parameters):
    return Outcome(
        experiment="calibrate",
        model="gmm",
        title="Calibration of gmm",
        key=key,
        parameters={"corpus": "words", "seed": np.int64(3), "folds": (5, 5), **parameters},
        figures={
            "Words, new speakers": Accuracy(0.75, (0.6, 0.9), 0.7, (0.55, 0.85), 0.5, 1 / 3, 4),
            "Speakers": Accuracy(1.0, (0.8, 1.0), 1.0, (0.8, 1.0), 0.5, 1 / 3, 2),
        },
        predictions=pd.DataFrame(
            {"speaker": list("aabb"), "dialect": list("NNSS"), "predicted": list("NNSN")}
        ),
        lines=["Winner: components=64"],
        notes=["East was never predicted."],
        details={"settings": {"components": 64}, "gap": float("nan")},
        children=[
            ChildRun(
                f"components={index}",
                {"components": index},
                {"accuracy": 0.5},
                {"accuracy": {0: 0.4, 1: 0.6}},
            )
            for index in range(children)
        ],
    )


def rich(labels=AWKWARD, **parameters):
    """One item of every kind, with `labels` wherever a user's text can appear."""
    random = np.random.default_rng(0)
    size = len(labels)
    counts = random.integers(0, 9, (size, size)) + np.diag(random.integers(5, 30 * size, size))
    shares = random.uniform(0.4, 0.8, size)
    chain = [[0, 1, 1, 2]] + [[n + 1, size + n - 1, n + 1, n + 2] for n in range(1, size - 1)]
    curves = [Series(name, [1, 2, 3], np.sort(random.uniform(0.3, 0.9, 3))) for name in labels]
    clouds = [Series(name, *random.normal(random.uniform(300, 900), 30, (2, 8))) for name in labels]
    dots = [Series("test", labels, shares, shares - 0.1, shares + 0.1)]
    items = [
        Confusion("Confusion", pd.DataFrame(counts, labels, labels)),
        Table(labels[0], pd.DataFrame({"Dialect": labels, "Recall": shares}), ["Recall"]),
        Chart("Dots", "dots", dots, y_label="Accuracy", levels={"chance": 1 / size}),
        Chart("Lines", "lines", curves, labels[2], "Accuracy"),
        Chart("Categories", "lines", dots),
        Chart("Vowels", "scatter", clouds, "F2", "F1", percent=False, reverse_axes=True),
        Dendrogram("Tree", np.array(chain, float), labels),
    ]
    outcome = small(**parameters)
    outcome.title = labels[0]
    outcome.predictions = pd.DataFrame({"dialect": labels, "predicted": labels[::-1]})
    outcome.files = dict.fromkeys(labels, outcome.predictions)
    outcome.metrics = dict.fromkeys(labels, 0.5)
    outcome.children = [ChildRun(name, {name: name}, {name: 1.0}) for name in labels]
    outcome.sections = [Section(labels[0], " and ".join(labels), items)]
    return outcome


if __name__ == "__main__":
    from farm.reporting.publish import publish

    publish(small(sys.argv[2], int(sys.argv[3])), Path(sys.argv[1]))
