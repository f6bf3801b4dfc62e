"""A saved classifier, tested on another labelled corpus."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from farm.classifier import training_audio
from farm.classifier.classifier import Classifier
from farm.corpus.corpus import Corpus
from farm.corpus.findings import row_list
from farm.corpus.labels import counted, label_key, listing
from farm.corpus.load import load_corpus
from farm.errors import InputError
from farm.evaluation.groups import grouping_column
from farm.evaluation.metrics import confusion, measure
from farm.evaluation.scores import ScoreTable
from farm.experiments.conclusion import new_outcome
from farm.experiments.outcome import Outcome
from farm.files import digest
from farm.models.model import State
from farm.models.registry import name_of
from farm.results.decisions import Confusions
from farm.results.evaluation import Transfer
from farm.results.folder import Summary
from farm.results.result import Folding, Predictions, Unit

_UNCHECKED = (
    "This classifier is from version 0.1, and keeps no record of its training audio. Make sure "
    "that none of these speakers trained it, or train it again."
)


def evaluate(
    corpus: Corpus,
    classifier: Classifier,
    *,
    folder: Path | None = None,
    group_by: str | None = None,
    shared_recordings: bool = False,
) -> Outcome:
    """`folder` is the classifier's. `shared_recordings` allows other parts of its recordings."""
    rows = corpus.utterances[corpus.utterances["dialect"] != ""]
    spelling = {label_key(name): name for name in classifier.dialects}
    labels = {name: spelling.get(label_key(name), name) for name in corpus.dialects}
    if not set(labels.values()) & set(classifier.dialects):
        raise InputError(
            f"{corpus.source} has none of the classifier's dialects, which are "
            f"{listing(classifier.dialects, 20)}; it has {listing(corpus.dialects) or 'none'}. "
            "Label it alike, take the labels from another column with --column dialect=NAME, or "
            "use `farm predict`."
        )
    rows = rows[(rows["word"] != "") == bool(classifier.words)]
    if rows.empty:
        raise InputError(
            f"The classifier takes words, and {corpus.source} has none. Add a `word` column, or "
            "name yours with --column word=NAME."
            if classifier.words
            else f"The classifier takes continuous speech, and every row of {corpus.source} names "
            "a word. If they are not single words, pass --column word="
        )
    known = classifier.training_audio or _released_training_audio(classifier, folder)
    _refuse_training_audio(classifier, known, corpus, rows, files=not shared_recordings)

    group_by = grouping_column(corpus.speakers, corpus.speakers["dialect"], group_by)
    groups = corpus.speakers.reset_index().set_index("speaker", drop=False)[group_by]
    asked = rows[["file", "start", "end", "word", "speaker"]].rename(columns={"file": "path"})
    answers = classifier.answers(asked.assign(channel=rows["channel"].replace(0, None)))
    answers["utterance"]["path"] = rows["path"].to_numpy()
    truth = corpus.speakers["dialect"].map(labels)
    found = {unit: _labelled(own, truth, groups, classifier) for unit, own in answers.items()}
    scored = {
        u: own[own["dialect"].isin(classifier.dialects) & (own["predicted"] != "")]
        for u, own in found.items()
    }
    if scored["utterance"].empty:
        reason = found["utterance"]["reason"].replace("", None).mode().iloc[0]
        raise InputError(f"The classifier answers nothing in {corpus.source}: {reason}.")

    tables = {u: ScoreTable.of_decisions(own, classifier.dialects) for u, own in scored.items()}
    names: dict[Unit, str] = {"utterance": "One word" if classifier.words else "One utterance"}
    names["speaker"] = "One speaker"
    order = sorted(names, reverse=not _is_ensemble(classifier))
    units = {
        unit: Predictions(scored[unit].drop(columns="reason"), measure(tables[unit]))
        for unit in order
    }
    speakers, utterances = found["speaker"], found["utterance"]
    transfer = Transfer(
        at_home=classifier.measured,
        missing=sorted(set(classifier.dialects) - set(scored["speaker"]["dialect"])),
        declined=float(scored["speaker"]["declined"].mean()),
        unknown=_unknown(speakers[~speakers["dialect"].isin(classifier.dialects)]),
        unanswered=utterances.loc[
            utterances["predicted"] == "", ["path", "start", "end", "reason"]
        ],
    )
    model = "+".join(dict.fromkeys(name_of(next(iter(s.values()))) for s in classifier.systems))
    return new_outcome(
        corpus,
        experiment="evaluate",
        title=f"A saved {model} classifier on another corpus",
        model=model,
        settings={"classifier": digest(*classifier.files().values())},
        evidence=[table.predicted.tobytes() for table in tables.values()],
        folding=Folding(counts=(0, 0), hash="", group_by=group_by, held_out="another corpus"),
        unit=order[0],
        figures={
            names[u] + ", another corpus" * (u == order[0]): own.figure for u, own in units.items()
        },
        units=units,
        findings=[Confusions(confusion(tables[order[0]], classifier.dialects), {}), transfer],
        notes=[] if known else [_UNCHECKED],
    )


def _refuse_training_audio(
    classifier: Classifier, known: State, corpus: Corpus, rows: pd.DataFrame, *, files: bool
) -> None:
    way_out = "A figure on them would be too high. Remove them, or see the classifier's own report."
    if not known and classifier.measured.get("corpus_hash") == corpus.hash:
        raise InputError(
            f"The classifier was trained on the speakers of {corpus.source}. {way_out}"
        )
    if known and len(heard := training_audio.heard_before(known, rows, files=files)):
        own = rows.loc[heard.index]
        raise InputError(
            f"The classifier was trained on {counted(len(own), 'row')} of {corpus.source}, as "
            f"{' or '.join(heard.unique())}: {row_list(sorted(own['row']))}, by "
            f"{listing(sorted(set(own['speaker'])))}. {way_out}"
        )


def _released_training_audio(classifier: Classifier, folder: Path | None) -> State:
    """Format 1 has no record, but the report beside it names a manifest that may still be there."""
    if folder is None:
        return {}
    try:
        options = Summary.read(folder).options
        reading: dict[str, Any] = {name: options.get(name) for name in ("dialects", "channel")}
        columns = dict(options.get("column") or ())
        corpus = load_corpus(options["corpus"], columns=columns, skip_bad=True, **reading)
    except (InputError, OSError, KeyError):
        return {}
    return (
        training_audio.record(corpus.utterances)
        if corpus.hash == classifier.measured.get("corpus_hash")
        else {}
    )


def _labelled(
    answers: pd.DataFrame, truth: pd.Series, groups: pd.Series, classifier: Classifier
) -> pd.DataFrame:
    """`predicted` becomes the most probable dialect, also where the classifier declines."""
    probabilities = answers[[f"p_{name}" for name in classifier.dialects]]
    scored = probabilities.notna().all(axis=1)
    best = np.array(classifier.dialects, object)[probabilities.fillna(0).to_numpy().argmax(axis=1)]
    labels = answers.filter(["path", "start", "end", "word", "speaker"]).assign(
        dialect=answers["speaker"].map(truth),
        group=answers["speaker"].map(groups),
        fold=1,
        predicted=np.where(scored, best, ""),
    )
    declined = scored & (answers["predicted"] == "")
    return labels.join(probabilities.round(6)).assign(declined=declined, reason=answers["reason"])


def _unknown(speakers: pd.DataFrame) -> pd.DataFrame:
    answered = speakers[speakers["predicted"] != ""].groupby("dialect", as_index=False)
    return answered.agg(
        speakers=("speaker", "size"),
        declined=("declined", "mean"),
        nearest=("predicted", lambda answers: answers.mode().iloc[0]),
    )


def _is_ensemble(classifier: Classifier) -> bool:
    """Its headline is for speakers, so the figure to set beside it is too."""
    return next(iter(classifier.measured.get("figures", {})), "").startswith("Ensemble")
