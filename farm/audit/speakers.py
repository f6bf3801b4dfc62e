"""The checks on who was recorded: their gender, their sites and their number."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from farm.audit.probe import Probe, blank_table
from farm.audit.verdicts import HINT_LEVEL, Evidence, judge, worded
from farm.corpus.labels import listing
from farm.errors import InputError
from farm.evaluation.folds import Folds, make_folds
from farm.evaluation.groups import SHARED
from farm.evaluation.metrics import measure
from farm.evaluation.paired import Difference, balanced_gain
from farm.evaluation.scores import ScoreTable, join
from farm.nested.setup import Setup
from farm.results.checks import Check, Status, figure_record

_LEAST_GAP = 0.05  # site folds also train on fewer speakers of a dialect, which costs a little
_SHARES, _DRAWS = (0.25, 0.5, 0.75), 4
_NO_SITES = ["dialect", "gender", "fold", "split", SHARED, "latitude", "longitude"]
_PLACE = re.compile("site|place|locat|locali|village|town|city|parish|provinc|county|session|room")


def gender_check(setup: Setup, blank: ScoreTable) -> Check:
    genders = setup.dataset.labels.genders[blank.rows]
    known = np.flatnonzero(genders != "")
    if 2 * len(known) < len(blank):
        reason = "Most speakers have no gender. Add a `gender` column that holds f or m."
        return Check("gender", "Gender", "not checked", reason)
    speakers = blank.take(known[np.unique(blank.speakers[known], return_index=True)[1]])
    speakers = replace(speakers, words=np.zeros_like(speakers.words))
    female = setup.dataset.labels.genders[speakers.rows, None] == "f"
    warning = "The dialects differ in their share of women, so a classifier can score by voice."
    evidence = Evidence.of(Probe(speakers, female), setup.seed)
    return judge("gender", "Gender", "gender", evidence, warning=warning)


def site_check(setup: Setup, rows: np.ndarray, outlines: np.ndarray) -> Check:
    name, title, speakers = "new_sites", "New sites", setup.corpus.speakers
    column = "site" if setup.folds.group_by == "speaker" else setup.folds.group_by
    if column not in speakers:
        likely = site_like_columns(speakers)
        usable = [own for own in likely if _site_folds(setup, own)]
        reason = "The manifest has no `site` column with one value for each speaker. "
        if usable:
            reason += f"These look like one: {', '.join(usable)}. Try --column site={usable[0]}."
        else:
            reason += "Add one that says where each speaker was recorded."
            reason += f" `{likely[0]}` cannot serve: {_lack(speakers, likely[0])}" if likely else ""
        return Check(name, title, "not checked", reason, extras={"suggested_columns": usable})
    if setup.folds.given_split:
        reason = "It would train on the given test speakers. Pass --column split= to run it."
        return Check(name, title, "not checked", reason)
    if speakers[column].is_unique:
        reason = f"Each {column} has one speaker, so a new speaker is always a new {column}."
        return Check(name, title, "not checked", reason)
    if not (both := _site_folds(setup, column)):
        return Check(name, title, "not checked", f"It cannot run: {_lack(speakers, column)}")
    known, new = (Probe(blank_table(setup, rows, folds), outlines).table() for folds in both)
    gap = balanced_gain(known, new)
    figures = {"new speakers": measure(known), "new sites": measure(new)}
    status: Status = "passed"
    meaning = "Having heard a site gives no clear advantage."
    if _is_gain(gap):
        status = "flagged" if gap.difference >= _LEAST_GAP else "borderline"
        meaning = f"Having heard a site helps: publish figures made with --group-by {column}."
    verdict = (
        f"New sites: {worded(figures['new sites'])}. New speakers from known sites: "
        f"{figures['new speakers'].balanced_accuracy:.0%}, a gap of {_points(gap)}. {meaning}"
    )
    extras = {
        "new_speakers": figure_record(figures["new speakers"]),
        "gap": gap.difference,
        "gap_interval": (gap.low, gap.high),
    }
    breakdowns = {"New speakers against new sites": figures}
    return Check(name, title, status, verdict, figures["new sites"], gap.p, extras, breakdowns)


def _site_folds(setup: Setup, column: str) -> list[Folds]:
    """Folds of speakers and of this column's values, or none if the corpus does not allow them."""
    speakers = setup.corpus.speakers
    if setup.folds.given_split:
        return []
    table, count = speakers.drop(columns="fold", errors="ignore"), len(setup.folds.outer)
    try:
        return [
            make_folds(table, outer=count, seed=setup.seed, group_by=unit)
            for unit in ("speaker", column)
        ]
    except InputError:
        return []


def _lack(speakers: pd.DataFrame, column: str) -> str:
    sites = speakers[column].replace("", None).groupby(speakers["dialect"]).nunique()
    counts = listing([f"{name} {number}" for name, number in sites.sort_values().items()])
    return f"every speaker needs a {column}, and each dialect three or more. They have: {counts}."


def site_like_columns(speakers: pd.DataFrame) -> list[str]:
    """Columns that gather speakers, and are named like a place or lie mostly within a dialect."""
    dialects, likely = speakers["dialect"], []
    for column in speakers.columns.difference(_NO_SITES):
        values = speakers[column].replace("", None)
        if not dialects.nunique() < values.nunique() < len(speakers):
            continue
        counts = speakers.groupby([values, dialects]).size().groupby(level=0)
        # Each value's first speaker agrees with itself, and so is no evidence.
        agree, others = (counts.max() - 1).sum(), (counts.sum() - 1).sum()
        if _PLACE.search(column.lower()) or agree > 0.8 * others >= 0.2 * len(speakers):
            likely.append(column)
    return likely


def learning_curve(setup: Setup, blank: ScoreTable, outlines: np.ndarray) -> Check:
    """The small model's accuracy when it learns from a share of each dialect's speakers."""
    name, title = "learning_curve", "Learning curve"
    _, first, speaker = np.unique(blank.speakers, return_index=True, return_inverse=True)
    dialects = blank.dialects[first]
    sizes = np.bincount(dialects)[dialects]
    if sizes.min() < 4:
        return Check(name, title, "not checked", "It needs four speakers in each dialect.")
    random = np.random.default_rng(setup.seed)
    ranks = [pd.Series(random.random(len(first))).groupby(dialects).rank() for _ in range(_DRAWS)]
    counts, tables = {1.0: len(first)}, {1.0: _winners(Probe(blank, outlines))}
    for share in _SHARES:
        chosen = [rank.to_numpy() <= np.maximum(2, np.round(share * sizes)) for rank in ranks]
        counts[share] = int(chosen[0].sum())
        tables[share] = join(_winners(Probe(blank, outlines, may_train=c[speaker])) for c in chosen)
    gain = balanced_gain(tables[1.0], tables[0.5])
    verdict = f"From {counts[0.5]} speakers to {counts[1.0]}, the small model gains "
    verdict += f"{_points(gain)}. " + (
        "It is still learning, so more speakers should help."
        if _is_gain(gain)
        else "That is no clear gain, though a larger model may still profit from more speakers."
    )
    points = {counts[share]: measure(tables[share]) for share in sorted(counts)}
    curve = [{"speakers": count, **figure_record(point)} for count, point in points.items()]
    extras = {"gain": gain.difference, "gain_interval": (gain.low, gain.high), "curve": curve}
    return Check(name, title, "measured", verdict, points[len(first)], gain.p, extras, curve=points)


def _winners(probe: Probe) -> ScoreTable:
    """A dozen tables of whole scores would take gigabytes with many speakers and dialects."""
    table = probe.table()
    return replace(table, scores=table.scores == table.scores.max(axis=1, keepdims=True))


def _is_gain(gain: Difference) -> bool:
    return gain.low > 0 and gain.p <= HINT_LEVEL


def _points(gain: Difference) -> str:
    return f"{100 * gain.difference:.1f} points ({100 * gain.low:.1f} to {100 * gain.high:.1f})"
