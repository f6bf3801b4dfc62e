"""Where is a new speaker from? Nested evaluation, and a locator to keep."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd

from farm.corpus.corpus import Corpus
from farm.corpus.labels import counted, listing
from farm.errors import InputError
from farm.experiments.conclusion import folding_of, new_outcome
from farm.experiments.outcome import Outcome
from farm.experiments.placing import Placed, Placer
from farm.files import digest
from farm.geography.earth import kilometres
from farm.geography.locating.model import Location
from farm.geography.outlines import read_geojson
from farm.geography.places import AXES, Places
from farm.models.model import Axes
from farm.nested.setup import Setup
from farm.results.geography import Placement, TrainedLocator
from farm.results.result import Finding, Predictions

LEAST_PLACES = 5
_FEW_GROUPS = 20


def placed_corpus(corpus: Corpus, places: Places, words: Sequence[str]) -> tuple[Corpus, Places]:
    """Only the speakers who have a place and said some of the words.

    Where the corpus names no sites, those who share a place are one, so that folds keep it whole.
    """
    said = corpus.utterances["speaker"][corpus.utterances["word"].isin(words)]
    heard = corpus.speakers.index.isin(said)
    kept = heard & places.known
    coordinates, speakers = places.coordinates[kept], corpus.speakers[kept]
    count = len(np.unique(coordinates, axis=0))
    if count < LEAST_PLACES:
        raise InputError(
            f"Locating needs speakers from {LEAST_PLACES} places or more, and {corpus.source} has "
            f"{count or 'none'}. Add the columns latitude and longitude, or give a table of them "
            "with --places."
        )
    if "site" not in speakers and count < len(speakers):
        speakers = speakers.assign(site=[f"{north} {east}" for north, east in coordinates.tolist()])
    notices = list(places.notices)
    if not heard.all():
        silent = listing(list(corpus.speakers.index[~heard]))
        notices.append(f"Left out, with nothing to place them by: {silent}.")
    rows = corpus.utterances[corpus.utterances["speaker"].isin(speakers.index)]
    corpus = replace(corpus, speakers=speakers, utterances=rows.reset_index(drop=True))
    return corpus, Places(coordinates, tuple(notices))


def locate(
    setup: Setup,
    places: Places,
    words: Sequence[str],
    *,
    axes: Axes | None = None,
    outlines: str | PathLike[str] | None = None,
    trains: bool = False,
) -> Outcome:
    """Each outer fold's settings, area, sharpness and regions come from its own inner folds."""
    own_outlines = read_geojson(outlines, places.coordinates) if outlines else ""
    space = {**Location.space, **(axes or {})}
    candidates = Location.grid(space, band=setup.corpus.band)
    folds, whole = setup.folds.outer, setup.folds.whole
    placer = Placer(setup, places.coordinates, words)
    inner = [split for fold in (*folds, *[whole] * trains) for split in fold.inner]
    placer.score([(model, split) for split in inner for model in candidates], "Choosing settings")
    choices = [placer.choose(fold, candidates) for fold in folds]
    placer.score([(c.model, fold.outer) for c, fold in zip(choices, folds, strict=True)], "Placing")
    tested = [row for pair in zip(folds, choices, strict=True) for row in placer.test(*pair)]
    tested.sort(key=lambda row: row.speaker)

    predictions = _predictions(setup, places.coordinates, tested)
    settings = pd.DataFrame([model.settings() for model in candidates]).assign(
        log_loss=np.mean([choice.losses for choice in choices], axis=0),
        folds=[sum(choice.model is model for choice in choices) for model in candidates],
    )
    placement = Placement(
        predictions=predictions,
        surfaces=[row.surface for row in tested],
        error_interval=_median_interval(predictions, setup.seed),
        without_audio=pd.DataFrame([row.without_audio for row in tested]),
        settings=settings,
        outlines=own_outlines,
    )
    findings: list[Finding] = [placement]
    if trains:
        measured = {"held_out": setup.folds.held_out, "synthetic": setup.corpus.synthetic}
        measured |= placement.metrics()
        findings.append(TrainedLocator(placer.locator(whole, candidates, own_outlines, measured)))
    notes = [*places.notices, *setup.folds.notes]
    asked = np.concatenate([fold.outer.test for fold in folds])
    if unplaced := list(
        setup.corpus.speakers.index[np.setdiff1d(asked, [r.speaker for r in tested])]
    ):
        notes.append(f"Not placed, since too few others said their words: {listing(unplaced)}.")
    if (count := len(setup.folds.group_names)) < _FEW_GROUPS:
        notes.append(
            f"With only {counted(count, setup.folds.group_by)} to learn from, the regions and "
            "radii are rough, and may hold far fewer than 90% of new speakers."
        )
    return new_outcome(
        setup.corpus,
        seed=setup.seed,
        experiment="train" if trains else "locate",
        title="Where the speakers are from",
        model=Location.name,
        settings={"words": list(filter(None, words)), "target": "location", "space": space},
        evidence=[predictions.to_csv(), digest(own_outlines)],
        folding=folding_of(setup),
        unit="speaker",
        units={"speaker": Predictions(predictions)},
        findings=findings,
        notes=notes,
    )


def _predictions(setup: Setup, places: np.ndarray, tested: Sequence[Placed]) -> pd.DataFrame:
    speakers = [row.speaker for row in tested]
    table = pd.DataFrame(places[speakers], columns=AXES)
    table.insert(0, "speaker", setup.corpus.speakers.index[speakers])
    table = table.join(pd.DataFrame([row.surface.summary() for row in tested]))
    predicted = table[["predicted_latitude", "predicted_longitude"]].to_numpy()
    return table.assign(
        error_km=kilometres(predicted, places[speakers]).round(3),
        in_region=[row.surface.holds(places[row.speaker]) for row in tested],
        group=setup.folds.group_names[setup.folds.groups[speakers]],
        fold=[row.fold for row in tested],
    )


def _median_interval(predictions: pd.DataFrame, seed: int) -> tuple[float, float]:
    """By drawing whole groups again."""
    errors, random = predictions["error_km"].to_numpy(), np.random.default_rng(seed)
    groups = predictions["group"].factorize()[0]
    count = groups.max() + 1
    draws = random.multinomial(count, np.full(count, 1 / count), 1000)
    low, high = np.percentile([np.median(errors.repeat(own[groups])) for own in draws], [2.5, 97.5])
    return float(low), float(high)
