"""Models and features that the user brings."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from farm.errors import InputError
from farm.experiments.embedding import read_vectors
from farm.features.extractor import Extractor
from farm.features.vectors import NAMED, GivenVectors
from farm.files import digest
from farm.models.estimator import Estimators, Family
from farm.models.model import Model
from farm.models.registry import AUTO, MODELS, imported, name_of
from farm.nested.finished import FinishedRun
from farm.nested.setup import Setup
from farm.results.folder import Summary
from farm.runtime.store import encode

LINEAR = "linear"  # what classifies `features` where no model is named


def model_family(
    setup: Setup, model: Any, features: Any = None, default: str = "gmm"
) -> str | Family:
    """From a name, `module:Class`, a `Model` class, or a scikit-learn classifier or its class."""
    if model is None:
        model = default if features is None else LINEAR
    if isinstance(model, str) and ":" in model:
        model = imported(model)
    is_model = isinstance(model, type) and issubclass(model, Model)
    if not is_model and not (isinstance(model, str) and model != LINEAR):
        return _estimators(setup, model, "encoder" if features is None else features)
    if features is not None:
        raise InputError(
            f"{name_of(model)} makes its own features. Leave out --features, or leave out --model "
            "for a linear classifier, or give one of scikit-learn's."
        )
    if is_model and (lacking := [n for n in ("name", "score_kind") if not hasattr(model, n)]):
        raise InputError(f"{name_of(model)} needs a class attribute `{lacking[0]}`.")
    return model


def finished_run(
    setup: Setup, summary: Summary, family: Family | None, model: Any = None, features: Any = None
) -> tuple[FinishedRun, str | Family]:
    """A calibration to build on, and its model. `family` is that, for a result in memory."""
    origin = summary.origin
    if model is None and features is None and (family or not origin):
        return FinishedRun(summary, family), family or summary.model
    if origin:
        model = _plain_estimator(summary) if model is None else model
        features = origin["features_from"] or None if features is None else features
    if origin and (model is None or features is None):
        raise InputError(
            f"{summary.name} is a calibration of {origin['estimator']}, and its folder cannot hold "
            "all of that. Give the same --model and --features again, or in Python the result."
        )
    found = model_family(setup, model, features)
    if name_of(found) != summary.model or not _is_alike(getattr(found, "origin", {}), origin):
        described = (
            f"{origin['estimator']} on {origin['features_from'] or 'an array'}" if origin else ""
        )
        raise InputError(
            f"{summary.name} is a calibration of {described or summary.model}, not of this "
            f"{name_of(found)}. Leave out --model and --features, or calibrate again."
        )
    return FinishedRun(summary, None if isinstance(found, str) else found), found


def _is_alike(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    return all(one.get(name) == other.get(name) for name in ("estimator", "features_hash"))


def _plain_estimator(summary: Summary) -> Any:
    """The farm's own, or one of scikit-learn's with no argument: all that a command can name."""
    from sklearn.utils import all_estimators

    if summary.model == LINEAR:
        return LINEAR
    is_plain = summary.origin["estimator"] == f"{summary.model}()"
    return dict(all_estimators("classifier")).get(summary.model) if is_plain else None


def _estimators(setup: Setup, model: Any, features: Any) -> Family:
    from sklearn.base import is_classifier
    from sklearn.linear_model import RidgeClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from_file = isinstance(features, str | PathLike) and features not in NAMED
    source = str(Path(features).expanduser().absolute()) if from_file else features
    extractor = _extractor(setup, features)

    def origin(estimator: Any) -> dict[str, str]:
        text = " ".join(estimator.__repr__(N_CHAR_MAX=10**6).split())
        text = re.sub(r" at 0x\w+", "", text)
        named = source if isinstance(source, str) else ""
        return {"estimator": text, "features_from": named, "features_hash": digest(repr(extractor))}

    if isinstance(model, str):
        ridge = make_pipeline(StandardScaler(), RidgeClassifier(class_weight="balanced"))
        space = {"ridgeclassifier__alpha": (1.0, 30.0, 1000.0, 30000.0)}
        return Estimators(LINEAR, ridge, extractor, origin(ridge), space)
    estimator = model() if isinstance(model, type) and hasattr(model, "get_params") else model
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise InputError(
            f"{model!r} is no classifier. Give one of scikit-learn's, a subclass of "
            f"farm.models.model.Model, or one of: {', '.join([*MODELS, AUTO])}."
        )
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    name = "-".join(type(step).__name__ for step in steps if not isinstance(step, str | None))
    return Estimators(name, estimator, extractor, origin(estimator))


def _extractor(setup: Setup, features: Any) -> Extractor:
    if isinstance(features, Extractor):
        return features
    if isinstance(features, str) and features in NAMED:
        return NAMED[features]()
    if isinstance(features, str | PathLike):
        vectors = read_vectors(Path(features).expanduser(), setup.corpus)
    else:
        vectors = setup.corpus.lined_up(np.asarray(features))
    vectors = _checked(vectors, setup)
    content = digest(setup.corpus.utterances["id"].tolist(), vectors.shape, vectors.tobytes())
    extractor = GivenVectors(band=setup.corpus.band, content=content)
    dataset, store = setup.dataset, setup.farm.feature_store
    for shard in dataset.shards(np.arange(len(vectors))):
        if (key := shard.key(extractor.key())) not in store:
            lengths = np.ones(len(shard.rows), int)
            store.save({key: encode({"frames": vectors[shard.rows], "lengths": lengths})})
    return extractor


def require_same_order(features: Any, table: Any) -> None:
    if not (isinstance(features, pd.DataFrame) and isinstance(table, pd.DataFrame)):
        return
    if not features.index.equals(table.index) and set(features.index) == set(table.index):
        raise InputError(
            "The table and --features have the same index in different orders, so it is unclear "
            "which row is whose. Pass features.loc[table.index], or features.to_numpy() if its "
            "rows are in the table's order already."
        )


def _checked(given: np.ndarray, setup: Setup) -> np.ndarray:
    try:
        vectors = given.astype(np.float32).reshape(len(given), -1)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"--features must hold numbers alone, as many in each row: {error}."
        ) from None
    if len(bad := setup.corpus.utterances[~np.isfinite(vectors).all(axis=1)]):
        raise InputError(
            f"--features has a blank or infinite value for row {bad['row'].min()} of "
            f"{setup.corpus.source}. Fill it in, or remove that row from both."
        )
    return vectors
