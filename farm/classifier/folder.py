"""A classifier on disk: a description in JSON and numeric arrays, neither of which can run code.

The description's checksum shows any edit that could change an answer. Format 1 had none.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from farm import __version__
from farm.classifier.first_format import check_first_format
from farm.errors import InputError
from farm.evaluation.confidence import Confidence
from farm.evaluation.fusion import Fusion
from farm.evaluation.typicality import Typicality
from farm.features.vectors import NAMED
from farm.files import digest
from farm.models.estimator import Estimator
from farm.models.model import Model, State
from farm.models.registry import model_class, name_of

FORMAT = 3
DESCRIPTION = "classifier.json"
_ARRAYS = "classifier-{}.safetensors"
_FUSIONS = {
    "weighted": "farm.evaluation.fusion:WeightedFusion",
    "svm": "farm.evaluation.svm_fusion:SvmFusion",
}
_PLAIN_FIELDS = ("dialects", "chosen_words", "band", "least_speech", "measured")
_BEFORE_FORMAT_2: dict[str, Any] = {"offsets": [], "typicality": None, "decline": 0.0}
# These change no answer. A checkpoint may move, since the features' key holds its content.
_UNCHECKED = ("checksum", "written_by", "measured", "checkpoint")
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


def files(
    *,
    systems: Sequence[Mapping[str, Model]],
    offsets: Sequence[Mapping[str, np.ndarray]],
    fusion: Fusion | None,
    confidence: Confidence,
    training_audio: State,
    typicality: Typicality | None,
    **plain: Any,
) -> dict[str, bytes]:
    states = {"fusion": fusion.state_} if fusion else {}
    states["training_audio"] = training_audio
    for number, system in enumerate(systems):
        states |= {f"{number}.{i}": model.state_ for i, model in enumerate(system.values())}
    data = safetensors.numpy.save(
        {
            f"{owner}/{name}": np.asarray(array, order="C")
            for owner, state in states.items()
            for name, array in state.items()
        }
    )
    description = {
        "format": FORMAT,
        "written_by": __version__,
        **plain,
        "offsets": [{word: values.tolist() for word, values in own.items()} for own in offsets],
        "confidence": asdict(confidence),
        "typicality": asdict(typicality) if typicality else None,
        "fusion": fusion.name if fusion else None,
        "systems": [[_describe(*entry) for entry in system.items()] for system in systems],
        "arrays": digest(data),
    }
    description["checksum"] = checksum(description)
    text = json.dumps(description, indent=2, ensure_ascii=False)
    return {_ARRAYS.format(description["arrays"]): data, DESCRIPTION: text.encode()}


def read(folder: Path) -> dict[str, Any]:
    """The fields of a `Classifier`."""
    path = folder / DESCRIPTION
    if not path.is_file():
        raise InputError(
            f"{folder} is not a classifier: there is no {path}. Give the folder that "
            "`farm train --out` wrote."
        )
    try:
        return _assemble(folder, json.loads(path.read_bytes()))
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    except (*_DAMAGE, OSError, SafetensorError) as error:
        raise InputError(
            f"{path} is damaged or was edited ({type(error).__name__}: {error}). Copy the folder "
            "again, or train it again."
        ) from None


def _assemble(folder: Path, description: Mapping[str, Any]) -> dict[str, Any]:
    if description["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"the classifier has format {description['format']}, and this version reads up to "
            f"{FORMAT}. Use Dialect Farm {description['written_by']}, or train it again."
        )
    path = folder / Path(_ARRAYS.format(description["arrays"])).name
    data = path.read_bytes() if path.is_file() else b""
    if digest(data) != description["arrays"]:
        raise InputError(f"{path.name} is missing or damaged. Copy the whole folder again.")
    states: dict[str, State] = {}
    for key, array in safetensors.numpy.load(data).items():
        owner, _, name = key.partition("/")
        states.setdefault(owner, {})[name] = array
    fusion = None
    if description["fusion"]:
        fusion = resolve_name(_FUSIONS[description["fusion"]])()
        fusion.state_ = states["fusion"]
    systems = [
        {
            entry["word"]: _restore(entry, states[f"{number}.{i}"], description["format"] == 1)
            for i, entry in enumerate(system)
        }
        for number, system in enumerate(description["systems"])
    ]
    if description["format"] == 1:
        check_first_format(description, systems, fusion, stored=len(states))
    elif description["checksum"] != checksum(description):
        raise ValueError("it does not match its checksum")
    added = description if description["format"] > 1 else _BEFORE_FORMAT_2
    return {name: description[name] for name in _PLAIN_FIELDS} | {
        "systems": systems,
        "offsets": [
            {w: np.array(v, np.float32) for w, v in own.items()} for own in added["offsets"]
        ],
        "typicality": added["typicality"] and Typicality(**added["typicality"]),
        "decline": added["decline"],
        "word_seconds": description["word_seconds"] if description["format"] > 2 else {},
        "fusion": fusion,
        "training_audio": states.get("training_audio", {}),
        "confidence": Confidence(**description["confidence"]),
    }


def checksum(description: Mapping[str, Any]) -> str:
    """Of the values, so that a program may lay the file out anew, or write 8000 for 8000.0."""

    def checked(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in fields.items() if name not in _UNCHECKED}

    return digest(json.loads(json.dumps(description), parse_int=float, object_hook=checked))


def _describe(word: str, model: Model) -> dict[str, Any]:
    return {
        "word": word,
        "model": name_of(model),
        **({"estimator": True} if isinstance(model, Estimator) else {}),
        "version": model.saved_form,
        "settings": {"band": model.band, "seed": model.seed, **model.settings()},
        "features": [
            {"name": type(extractor).__name__, **asdict(extractor), "key": key}
            for extractor, key in zip(model.extractors(), model.feature_keys(), strict=True)
        ],
    }


def _restore(entry: Mapping[str, Any], state: State, is_first_format: bool) -> Model:
    model, state = (
        (_estimator(entry), state)
        if entry.get("estimator")
        else _model(entry, state, is_first_format)
    )
    for saved, key in zip(entry["features"], model.feature_keys(), strict=True):
        if saved["key"] != key:
            raise InputError(
                f"its {saved['name']} features would differ here from those it was trained on. Use "
                f"the Dialect Farm and any checkpoint that {DESCRIPTION} names, or train it again."
            )
    model.state_, model.notes_ = state, []
    return model


def _estimator(entry: Mapping[str, Any]) -> Model:
    (features,), settings = map(dict, entry["features"]), dict(entry["settings"])
    kind = {kind.__name__: kind for kind in NAMED.values()}[features.pop("name")]
    del features["key"]
    common = {name: settings.pop(name) for name in ("band", "seed")}
    return Estimator(
        estimator_name=entry["model"], features=kind(**features), searched=settings, **common
    )


def _model(entry: Mapping[str, Any], state: State, is_first_format: bool) -> tuple[Model, State]:
    kind, form, settings = model_class(entry["model"]), entry["version"], entry["settings"]
    if is_first_format and form == kind.version and not kind.__module__.startswith("farm."):
        form = 1  # version 0.1 saved a model's `version`, which its author raises at every edit
    if form not in range(1, kind.saved_form + 1):
        raise InputError(
            f"its {kind.name} model has version {form}, and this version reads up to "
            f"{kind.saved_form}. Use the Dialect Farm that {DESCRIPTION} names, or train it again."
        )
    if form < kind.saved_form:
        settings, state = kind.upgrade(form, dict(settings), state)
    # Today's default for a missing setting need not be what the model was trained with.
    if missing := {"band", *kind.defaults()} - set(settings):
        raise ValueError(f"{kind.name} lacks the setting {min(missing)}")
    try:
        return kind(**settings), state
    except InputError as error:
        raise ValueError(error.args[0].removeprefix("--set ").rstrip(".")) from None
