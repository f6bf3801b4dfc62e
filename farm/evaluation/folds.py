"""Nested folds that keep speakers, or larger groups, apart."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from farm.codes import pair_counts
from farm.errors import InputError
from farm.evaluation.given_split import advice_to_cross_validate, is_split, read_split
from farm.evaluation.groups import (
    LEAST_GROUPS,
    group_speakers,
    grouping_column,
    refuse_divided_groups,
    refuse_few_groups,
    refuse_small_classes,
)

__all__ = ["LEAST_GROUPS", "NEVER_TESTED", "Fold", "Folds", "Split", "deal", "make_folds"]
__all__ += ["refuse_small_classes"]

NEVER_TESTED = -1  # the fold number of the train and dev speakers of a given split
USUAL_FOLDS = 5
_TOLERATED_SHORTFALL = 0.015  # of a dialect's training groups; it moves a figure by under a point


@dataclass(frozen=True, eq=False)
class Split:
    """Speakers, as positions in the table of speakers."""

    number: int
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Fold:
    outer: Split
    inner: tuple[Split, ...]  # these divide `outer.train`, or else test it on the dev speakers


@dataclass(frozen=True, eq=False)
class Folds:
    group_by: str
    groups: np.ndarray  # each speaker's group, as a position in `group_names`
    group_names: np.ndarray
    outer: tuple[Fold, ...]
    counts: tuple[int, int]  # outer and inner: `make_folds` makes the same folds from them again
    given_split: bool = False  # the one outer fold is the user's own train and test speakers
    notes: tuple[str, ...] = ()  # what a result should say about its folds

    @property
    def whole(self) -> Fold:
        """For a classifier to ship: it tests nobody, and its inner splits are the outer ones.

        With a given split it is trained and calibrated just as the classifier that was tested.
        """
        everyone = np.arange(len(self.groups))
        if self.given_split:
            return Fold(Split(0, self.outer[0].outer.train, everyone[:0]), self.outer[0].inner)
        return Fold(Split(0, everyone, everyone[:0]), tuple(fold.outer for fold in self.outer))

    @property
    def numbers(self) -> np.ndarray:
        """The outer fold that tests each speaker, or `NEVER_TESTED`."""
        numbers = np.full(len(self.groups), NEVER_TESTED)
        for fold in self.outer:
            numbers[fold.outer.test] = fold.outer.number
        return numbers

    @property
    def held_out(self) -> str:
        if self.given_split:
            return "the given test speakers"
        if self.group_by in ("speaker", "site"):
            return f"new {self.group_by}s"
        return f"new values of {self.group_by}"


def make_folds(
    speakers: pd.DataFrame,
    outer: int | None = None,
    inner: int | None = None,
    *,
    seed: int = 0,
    group_by: str | None = None,
    stratified: bool = True,
) -> Folds:
    """Folds from the table of speakers alone. Counts that are left out are chosen to suit it.

    A `fold` column sets the outer folds. A `split` or `fold` column of train, dev and test gives
    one. Unless `stratified`, folds take no notice of dialects, and the table needs none.
    """
    sides = read_split(speakers)
    if sides is None and any(count is not None and count < 2 for count in (outer, inner)):
        asked = ",".join(str(count) for count in (outer, inner) if count is not None)
        raise InputError(f"--folds {asked}: each count must be 2 or more, such as 5,5.")
    dialects = speakers["dialect"] if stratified else pd.Series("", speakers.index)
    if group_by is None and sides is not None and not _keeps_sites(speakers, dialects, sides):
        group_by = "speaker"
    group_by = grouping_column(speakers, dialects, group_by)
    groups, group_names = group_speakers(speakers, group_by)
    refuse_few_groups(speakers, dialects, groups, group_by)
    dealer = _Dealer(groups, dialects, seed)
    if sides is None:
        try:
            folds, counts = _cross_validation(speakers, group_by, dealer, outer, inner)
        except InputError:  # where groups span dialects, one of few folds can take a whole dialect
            folds, counts = _cross_validation(
                speakers, group_by, dealer, outer or USUAL_FOLDS, inner
            )
        notes = _uneven_note(dealer, folds)
    else:
        refuse_divided_groups(speakers, sides, group_by)
        fold, inner, notes = _given_fold(speakers, group_by, dealer, sides, inner)
        folds, counts = (fold,), (1, inner)
    given = sides is not None
    return Folds(group_by, groups, group_names, folds, counts, given, tuple(notes))


def _outer_count(sizes: np.ndarray) -> int:
    """Five folds where that is fair to dialects with these numbers of groups, else the least size.

    Where a dialect's groups do not divide evenly, most of them are tested in the folds that leave
    it least to train on, which biases its score. The shortfall is the share of its training groups
    that it lacks when it is tested, against its average. With nine groups or more it is slight.
    """
    tested = sizes / USUAL_FOLDS
    spare = tested % 1
    shortfalls = spare * (1 - spare) / (tested * (sizes - tested))
    return USUAL_FOLDS if shortfalls.mean() <= _TOLERATED_SHORTFALL else int(sizes.min())


def deal(counts: np.ndarray, parts: int, rng: np.random.Generator) -> np.ndarray:
    """A part for each group, given (groups, dialects) counts, evening out every dialect."""
    shuffled = rng.permutation(len(counts))
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    held, sizes = np.zeros((parts, counts.shape[1])), np.zeros(parts)
    dealt = np.empty(len(counts), int)
    # Groups that make up most of a dialect go first, while there is still room to balance them.
    for group in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        dealt[group] = part = np.lexsort((sizes, (held * shares[group]).sum(axis=1).round(12)))[0]
        held[part] += shares[group]
        sizes[part] += counts[group].sum()
    return dealt


def _splits(members: np.ndarray, numbers: np.ndarray) -> tuple[Split, ...]:
    return tuple(
        Split(int(number), members[numbers != number], members[numbers == number])
        for number in np.unique(numbers)
    )


class _Dealer:
    """Divides any set of speakers, keeping their groups whole."""

    def __init__(self, groups: np.ndarray, dialects: pd.Series, seed: int) -> None:
        self.groups, self.seed = groups, seed
        self.dialects, self.names = pd.factorize(dialects, sort=True)
        self.counts = pair_counts(groups, self.dialects)
        self.sizes = np.count_nonzero(self.counts, axis=0)  # each dialect's groups

    def splits(self, members: np.ndarray, parts: int, stream: int) -> tuple[Split, ...]:
        present, positions = np.unique(self.groups[members], return_inverse=True)
        dealt = deal(self.counts[present], parts, np.random.default_rng([self.seed, stream]))
        return _splits(members, dealt[positions] + 1)

    def absent(self, sets: Iterable[np.ndarray]) -> str:
        """The dialects that any of these sets of speakers lacks."""
        held = [np.bincount(self.dialects[one], minlength=len(self.names)) for one in sets]
        return ", ".join(name or "the corpus" for name in self.names[np.min(held, axis=0) == 0])


def _cross_validation(
    speakers: pd.DataFrame, group_by: str, dealer: _Dealer, outer: int | None, inner: int | None
) -> tuple[tuple[Fold, ...], tuple[int, int]]:
    everyone = np.arange(len(speakers))
    given = "fold" in speakers and not is_split(speakers["fold"])
    if given:
        splits = _splits(everyone, _given_numbers(speakers, group_by))
        outer, inner = outer or len(splits), inner or USUAL_FOLDS
    else:
        outer = outer or _outer_count(dealer.sizes)
        # What fewer outer folds save goes to inner ones, whose models are then more like the outer.
        inner = inner or max(USUAL_FOLDS, USUAL_FOLDS**2 // max(outer, LEAST_GROUPS))
        splits = dealer.splits(everyone, outer, 0)
    folds = tuple(Fold(s, dealer.splits(s.train, inner, s.number + 1)) for s in splits)
    for fold in folds:
        if absent := dealer.absent(split.train for split in (fold.outer, *fold.inner)):
            way_out = "Spread them over more folds" if given else "Use more --folds"
            raise InputError(
                f"Fold {fold.outer.number} leaves too few speakers of {absent} to train "
                f"and validate on. {way_out}, or leave them out with --dialects."
            )
    return folds, (outer, inner)


def _uneven_note(dealer: _Dealer, folds: tuple[Fold, ...]) -> list[str]:
    """A caution for folds, asked for or inherited, that are too many for so small a corpus."""
    suitable = _outer_count(dealer.sizes)
    if suitable >= min(len(folds), USUAL_FOLDS):
        return []
    return [
        f"A dialect with {suitable} speakers or sites cannot be spread evenly over {len(folds)} "
        f"folds, which can bias the figures by several points. {suitable} folds would suit it."
    ]


def _given_fold(
    speakers: pd.DataFrame, group_by: str, dealer: _Dealer, sides: pd.Series, inner: int | None
) -> tuple[Fold, int, list[str]]:
    """The fold of a given split, the number of its inner splits, and what to say of it."""
    train, dev, test = (np.flatnonzero(sides == side) for side in ("train", "dev", "test"))
    outer, remarks = Split(1, train, test), []
    # Choices and calibration weigh every dialect, so dev speakers serve only if none is missing.
    if not (unheard := dealer.absent([dev])):
        splits: tuple[Split, ...] = (Split(1, train, dev),)
        inner = 1
        choices = f"chosen on its {len(dev)} dev speakers"
    else:
        if len(dev):
            remarks.append(f"Its dev speakers were not used, as none of them speaks {unheard}.")
        trained = speakers.iloc[train]
        if "fold" in trained and not is_split(trained["fold"]) and trained["fold"].nunique() > 1:
            splits = _splits(train, _given_numbers(trained, group_by))
            inner = len(splits)
        else:
            inner = inner if inner and inner > 1 else USUAL_FOLDS
            splits = dealer.splits(train, inner, outer.number + 1)
        choices = f"chosen in {len(splits)} folds of them"
    if absent := dealer.absent(split.train for split in splits):
        raise InputError(
            f"The {sides.name} column leaves too few train speakers of {absent} to train and "
            f"validate on. Mark more as train, leave the dialect out with --dialects, or "
            f"{advice_to_cross_validate(sides)}"
        )
    if untested := dealer.absent([test]):
        remarks.append(f"No test speaker speaks {untested}, so the figures say nothing of that.")
    sites = speakers.get("site", pd.Series("", speakers.index))
    if set(sites.iloc[train]).intersection(sites.iloc[test]) - {""}:
        remarks.append("Some sites are in both train and test, so this is no test on new sites.")
    summary = (
        f"The {sides.name} column was followed: trained on its {len(train)} train speakers, "
        f"{choices}, and tested once on its {len(test)} test speakers."
    )
    return Fold(outer, splits), inner, [" ".join([summary, *remarks])]


def _keeps_sites(speakers: pd.DataFrame, dialects: pd.Series, sides: pd.Series) -> bool:
    """Whether a split keeps sites whole, with two of each dialect to train and validate on."""
    if "site" not in speakers or (sites := speakers["site"]).eq("").any():
        return False
    whole = sides.groupby(sites).nunique().max() == 1
    return bool(whole and sites[sides != "test"].groupby(dialects).nunique().min() >= 2)


def _given_numbers(speakers: pd.DataFrame, group_by: str) -> np.ndarray:
    """The user's own numbers where they are numbers, else 1, 2, ... in the labels' order."""
    labels = speakers["fold"]
    if len(blank := speakers.index[labels == ""]):
        raise InputError(f"Speaker {blank[0]} has no fold. Fill in the fold column, or remove it.")
    refuse_divided_groups(speakers, labels, group_by)
    if labels.str.fullmatch(r"[0-9]{1,9}").all():
        return labels.astype(int).to_numpy()
    return pd.factorize(labels, sort=True)[0] + 1
