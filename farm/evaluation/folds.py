"""Nested folds that keep speakers, or larger groups, apart."""

import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd

from farm.codes import pair_counts
from farm.errors import InputError

LEAST_GROUPS = 3  # one each to train, validate and test


@dataclass(frozen=True, eq=False)
class Split:
    """Speakers, as positions in the table of speakers."""

    number: int
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Fold:
    outer: Split
    inner: tuple[Split, ...]  # these divide `outer.train`


@dataclass(frozen=True, eq=False)
class Folds:
    group_by: str
    groups: np.ndarray  # each speaker's group, as a position in `group_names`
    group_names: np.ndarray
    outer: tuple[Fold, ...]
    counts: tuple[int, int]  # outer and inner, as asked; a small corpus may fill fewer

    @property
    def whole(self) -> Fold:
        """For a classifier to ship: it tests nobody, and its inner splits are the outer ones."""
        everyone = np.arange(len(self.groups))
        return Fold(Split(0, everyone, everyone[:0]), tuple(fold.outer for fold in self.outer))

    @property
    def numbers(self) -> np.ndarray:
        """The outer fold that tests each speaker."""
        numbers = np.zeros(len(self.groups), int)
        for fold in self.outer:
            numbers[fold.outer.test] = fold.outer.number
        return numbers

    @property
    def held_out(self) -> str:
        if self.group_by in ("speaker", "site"):
            return f"new {self.group_by}s"
        return f"new values of {self.group_by}"


def make_folds(
    speakers: pd.DataFrame,
    *,
    outer: int = 5,
    inner: int = 5,
    seed: int = 0,
    group_by: str | None = None,
) -> Folds:
    """Stratified folds from the table of speakers alone. A `fold` column sets the outer ones."""
    if min(outer, inner) < 2:
        raise InputError(f"--folds {outer},{inner}: each count must be 2 or more, such as 5,5.")
    group_by = _grouping_column(speakers, group_by)
    column = speakers.index if group_by == "speaker" else speakers[group_by]
    groups, group_names = pd.factorize(column, sort=True)
    dialects, names = pd.factorize(speakers["dialect"], sort=True)
    counts = pair_counts(groups, dialects, (len(group_names), len(names)))
    refuse_small_classes(pd.Series((counts > 0).sum(axis=0), names), group_by)

    def divide(members: np.ndarray, parts: int, stream: int) -> np.ndarray:
        present, positions = np.unique(groups[members], return_inverse=True)
        return deal(counts[present], parts, np.random.default_rng([seed, stream]))[positions]

    everyone = np.arange(len(speakers))
    given = "fold" in speakers
    numbers = _given_folds(speakers, groups, group_by) if given else divide(everyone, outer, 0) + 1
    folds = []
    for split in _splits(everyone, numbers):
        splits = _splits(split.train, divide(split.train, inner, split.number + 1) + 1)
        for train in (split.train, *(inner_split.train for inner_split in splits)):
            if absent := sorted(set(names) - set(names[np.unique(dialects[train])])):
                way_out = "Spread them over more folds" if given else "Use more --folds"
                raise InputError(
                    f"Fold {split.number} leaves too few speakers of {', '.join(absent)} to train "
                    f"and validate on. {way_out}, or leave them out with --dialects."
                )
        folds.append(Fold(split, splits))
    return Folds(group_by, groups, np.asarray(group_names), tuple(folds), (outer, inner))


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


def _grouping_column(speakers: pd.DataFrame, asked: str | None) -> str:
    if asked is None:
        asked = "speaker"
        if "site" in speakers:
            sites = speakers["site"].replace("", None).groupby(speakers["dialect"]).nunique()
            asked = "site" if sites.min() >= LEAST_GROUPS else asked
    if asked == "speaker":
        return asked
    columns = {name.casefold(): name for name in ("speaker", *speakers) if name != "dialect"}
    column = columns.get(asked.strip().casefold())
    if column is None:
        raise InputError(
            f"--group-by {asked}: the manifest has no such column with one value for each "
            f"speaker. Use one of: {', '.join(columns.values())}."
        )
    if column != "speaker" and len(blank := speakers.index[speakers[column] == ""]):
        raise InputError(
            f"Folds keep each {column} apart, but {len(blank)} speakers have none, such as "
            f"{blank[0]}. Fill in the column, or pass --group-by speaker."
        )
    return column


def refuse_small_classes(sizes: pd.Series, group_by: str) -> None:
    """`sizes` counts each dialect's groups."""
    large = sizes.index[sizes >= LEAST_GROUPS]
    if len(sizes) < 2:
        raise InputError(
            f"Two dialects or more are needed, but found only: {', '.join(sizes.index)}."
        )
    if len(large) == len(sizes):
        return
    unit = f"{group_by}s" if group_by in ("speaker", "site") else f"values of {group_by}"
    ways_out = [f"Add {unit}"]
    if group_by != "speaker":
        ways_out.append("pass --group-by speaker")
    if len(large) >= 2:
        ways_out.append(
            f"leave the small dialects out with --dialects {shlex.quote(','.join(large))}"
        )
    raise InputError(
        f"Nested folds need {LEAST_GROUPS} {unit} in each dialect, and the counts are: "
        f"{', '.join(f'{name} {size}' for name, size in sizes.items())}. {', or '.join(ways_out)}"
    )


def _given_folds(speakers: pd.DataFrame, groups: np.ndarray, group_by: str) -> np.ndarray:
    """The user's own numbers where they are numbers, else 1, 2, ... in the labels' order."""
    labels = speakers["fold"]
    if len(blank := speakers.index[labels == ""]):
        raise InputError(f"Speaker {blank[0]} has no fold. Fill in the fold column, or remove it.")
    divided = labels.groupby(groups).transform("nunique") > 1
    if divided.any():
        raise InputError(
            f"The fold column splits {group_by} {speakers.loc[divided, group_by].iloc[0]} between "
            f"folds. Give each {group_by} one fold, or pass --group-by speaker."
        )
    if labels.str.fullmatch(r"[0-9]{1,9}").all():
        return labels.astype(int).to_numpy()
    return pd.factorize(labels, sort=True)[0] + 1
