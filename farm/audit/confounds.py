"""The two checks that go with every experiment: non-speech frames, and recording facts."""

from dataclasses import replace

import numpy as np
import pandas as pd

from farm.audit.probe import Probe, other_words
from farm.audit.verdicts import Evidence, judge
from farm.evaluation.scores import ScoreTable
from farm.features.quiet import HAS_PAUSE, SPOKEN_SECONDS, Quiet
from farm.nested.setup import SPEECH, Setup
from farm.results.checks import Check, figure_record

ROWS_A_SPEAKER = 20  # more would say little else about a speaker's room
_FORMAT_FACTS = ("rate", "channels", "codec", "bandwidth")
_MEANINGS = {
    "room": "True pauses alone beat chance too, so the recordings themselves differ by dialect, "
    "and a classifier can score by hearing the room or the microphone.",
    "room or voice": "What one word's quiet frames teach carries over to other words, so it is "
    "not their pronunciation: it is the room, the microphone or the speakers' voice quality.",
    "unclear": "These frames may hold the room or weak speech. To tell which, cut the "
    "utterances with 0.1 s of silence on each side.",
    "speech": "But it shows neither in true pauses nor across words, so it is probably weak "
    "speech in tightly cut words. To be sure, cut them with 0.1 s of silence on each side.",
}


def expect_quick_checks(setup: Setup, rows: np.ndarray) -> None:
    setup.expect(Quiet(band=setup.corpus.band), sample_rows(setup, rows))


def sample_rows(setup: Setup, rows: np.ndarray) -> np.ndarray:
    """Up to 20 rows a speaker: first takes before repetitions, and common words before rare."""
    table = setup.corpus.utterances.iloc[np.unique(rows)]
    table = table[table["piece"] == table["piece"].min()]
    order = pd.DataFrame(
        {
            "take": table.groupby(["speaker", "word"]).cumcount(),
            "rarity": -table.groupby("word")["speaker"].transform("nunique"),
            "word": table["word"],
            "speaker": table["speaker"],
        }
    ).sort_values(["take", "rarity", "word"])
    return np.sort(order.groupby("speaker").head(ROWS_A_SPEAKER).index.to_numpy())


def quick_checks(setup: Setup, blank: ScoreTable, *, thorough: bool = False) -> list[Check]:
    """Unless `thorough`, what lies behind a result is worked out only when it raises a flag."""
    quiet = np.vstack(setup.features(Quiet(band=setup.corpus.band), blank.rows))
    return [
        _non_speech(blank, quiet, setup.seed, thorough),
        _recording(setup, blank, quiet[:, SPOKEN_SECONDS], thorough),
    ]


def _non_speech(blank: ScoreTable, quiet: np.ndarray, seed: int, thorough: bool) -> Check:
    spectra, paused = quiet[:, :HAS_PAUSE], np.flatnonzero(quiet[:, HAS_PAUSE])
    evidence = Evidence.of(Probe(blank, spectra), seed)
    pauses = across = None
    if thorough or evidence.status == "flagged":
        if _covers(blank, paused):
            pauses = Evidence.of(Probe(blank.take(paused), spectra[paused]), seed)
        kept, others = other_words(blank, spectra)
        if _covers(blank, kept):
            across = Evidence.of(
                Probe(blank.take(kept), spectra[kept], training_features=others), seed
            )
    cause = _cause(pauses, across) if evidence.status == "flagged" else None
    found = {"Quietest 5% of frames": evidence, "True pauses only": pauses, "Across words": across}
    share = len(paused) / len(blank)
    check = judge(
        "non_speech",
        "Non-speech frames",
        "the quietest 5% of frames",
        evidence,
        warning=_MEANINGS[cause] if cause else "",
        extras={
            "cause": cause,
            "share_with_pause": share,
            "pauses_only": _brief(pauses),
            "across_words": _brief(across),
        },
        breakdowns={"Quiet frames": {name: e.figure for name, e in found.items() if e}},
    )
    return replace(
        check,
        status="borderline" if cause == "speech" else check.status,
        verdict=f"{check.verdict} {share:.0%} of the utterances hold a true pause.",
    )


def _cause(pauses: Evidence | None, across: Evidence | None) -> str:
    if pauses and pauses.above_chance:
        return "room"
    if across and across.decidable:
        return "room or voice" if across.above_chance else "speech"
    return "unclear"


def _covers(blank: ScoreTable, kept: np.ndarray) -> bool:
    """Whether these rows still hold every dialect, and half of the speakers."""
    return len(np.unique(blank.dialects[kept])) == len(np.unique(blank.dialects)) and (
        2 * len(np.unique(blank.speakers[kept])) >= len(np.unique(blank.speakers))
    )


def _recording(setup: Setup, blank: ScoreTable, spoken: np.ndarray, thorough: bool) -> Check:
    table = setup.corpus.utterances.iloc[blank.rows]
    seconds, continuous = setup.dataset.seconds[blank.rows], (table["word"] == SPEECH).to_numpy()
    facts = {
        "rate": pd.get_dummies(table["rate"]),
        "channels": table["channels"],
        "codec": pd.get_dummies(table["codec"]),
        "bandwidth": table["bandwidth"],
        "level": table["level"],
        # A word's own length is a trait of dialect; the silence left around it is not.
        "duration": np.where(continuous, np.log(seconds), seconds - spoken),
    }
    columns = {
        name: np.asarray(fact, float).reshape(len(table), -1) for name, fact in facts.items()
    }
    together = Evidence.of(Probe(blank, np.hstack(list(columns.values()))), setup.seed)
    asked = columns if thorough or together.status == "flagged" else _FORMAT_FACTS
    singles = {
        name: Evidence.of(Probe(blank, columns[name]), setup.seed)
        for name in asked
        if np.ptp(columns[name], axis=0).any()
    }
    source, evidence = "rate, channels, codec, bandwidth, level and duration", together
    # One dialect in another format can drown in the sites' chance differences of level.
    for name in _FORMAT_FACTS:
        if evidence.status != "flagged" and name in singles and singles[name].status == "flagged":
            source, evidence = name, singles[name]
    telling = [name for name, single in singles.items() if single.above_chance]
    warning = f"The dialects' recordings differ in {', '.join(telling) or 'these facts together'}"
    if telling == ["duration"] and continuous.any():
        warning += ". If all speakers read the same text, that may be their speaking rate."
    else:
        warning += ", so a classifier may score by how the recordings were made."
    figures = {"all together": together.figure} | {name: e.figure for name, e in singles.items()}
    return judge(
        "recording",
        "Recording facts",
        source,
        evidence,
        warning=warning,
        extras={"facts": {name: _brief(single) for name, single in singles.items()}},
        breakdowns={"Each fact that varies": figures},
    )


def _brief(evidence: Evidence | None) -> dict[str, object] | None:
    return {**figure_record(evidence.figure), "p_value": evidence.p_value} if evidence else None
