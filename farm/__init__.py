"""Dialect Farm: how well can your dialects be told apart, and should you believe the figure?"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from farm.classifier.classifier import Classifier

__version__ = "0.1.0"


def load(path: str | PathLike[str]) -> Classifier:
    """Open a classifier that `farm train` saved. Starts neither Ray nor MLflow."""
    from farm.classifier.classifier import Classifier

    return Classifier.load(path)
