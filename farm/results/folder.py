"""Read back the folder that an experiment wrote."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from farm.errors import InputError

RESULT_FORMAT = 1

Described = Sequence[Mapping[str, Any]]  # each system's model and settings


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What other commands need of a result. This is the one reader of result.json."""

    name: str  # its folder
    experiment: str
    model: str
    key: str
    corpus: str
    manifest: str
    corpus_hash: str
    synthetic: bool
    folds_hash: str
    group_by: str
    held_out: str
    words: Sequence[str]
    unit: str
    leaky: bool
    copies: bool  # whether its models also learnt from altered copies
    options: Mapping[str, Any]  # what must be repeated to meet the same utterances and folds
    headline: Mapping[str, Any]  # the fields of an `Accuracy`, or nothing
    by_unit: Mapping[str, Mapping[str, Any]]
    features: str | None
    origin: Mapping[str, str]  # of a scikit-learn estimator and its features
    selection: Mapping[str, float]  # an ensemble's number of words, and its validation figures
    fold_winners: Mapping[int, Described]
    overall_winner: Described

    @classmethod
    def read(cls, folder: Path) -> Self:
        file = folder / "result.json"
        if not file.is_file():
            raise InputError(f"{folder} holds no result.json. Name the folder of a finished run.")
        try:
            document = json.loads(file.read_bytes())
            if document["format"] <= RESULT_FORMAT:
                return cls.of(document, str(folder))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{file} is damaged ({error!r}). Run the experiment again.") from None
        raise InputError(f"{file} was written by a newer Dialect Farm. Upgrade to read it.")

    @classmethod
    def of(cls, document: Mapping[str, Any], name: str) -> Self:
        get = document.get
        texts = ("model", "key", "corpus", "manifest", "corpus_hash", "folds_hash", "group_by")
        origin = ("estimator", "features_from", "features_hash")
        selection = ("words_chosen", "validation_accuracy", "validation_balanced_accuracy")
        # Version 0.1 stated neither the unit nor the leak, but both follow from its options.
        by_speaker = document["experiment"] == "ensemble" or get("ensemble")
        reuses = get("protocol") == "thesis" and get("settings", "").startswith("calibration")
        unit = get("unit", "speaker" if by_speaker else "utterance")
        headline: Mapping[str, Any] = next(iter(get("figures", {}).values()), {})
        folding = {option: get(option) for option in ("folds", "seed", "group_by")}
        return cls(
            name=name,
            experiment=document["experiment"],
            **{text: get(text, "") for text in (*texts, "held_out")},
            synthetic=bool(get("synthetic")),
            words=get("words", []),
            unit=unit,
            leaky=get("leaky", reuses),
            copies=bool(get("copies")),
            options={**get("options", {}), **folding},
            headline=headline,
            by_unit=get("by_unit", {unit: headline}),
            features=get("features"),
            origin={name: document[name] for name in origin if name in document},
            selection={figure: document[figure] for figure in selection if figure in document},
            fold_winners={int(fold): own for fold, own in get("fold_winners", {}).items()},
            overall_winner=get("overall_winner", []),
        )
