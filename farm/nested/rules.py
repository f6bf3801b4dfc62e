"""All that is learnt from out-of-fold scores, and how it turns scores into decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from farm.evaluation.confidence import Confidence, Decisions, Tested, evidence
from farm.evaluation.fusion import Fusion
from farm.evaluation.offsets import Offsets
from farm.evaluation.scores import ScoreTable, join
from farm.evaluation.selection import Selection, WordScores, select_words
from farm.evaluation.typicality import Typicality
from farm.nested.recipe import Recipe
from farm.nested.setup import Setup

_PARTS = 5  # of a lone validation set


@dataclass(frozen=True, eq=False)
class Rules:
    offsets: Sequence[Offsets]  # for each system; none where the raw scores decide
    fusion: Fusion | None
    selection: Selection | None
    words: np.ndarray  # codes of those that decide for a speaker
    confidence: Confidence
    typicality: Typicality

    @classmethod
    def learn(
        cls,
        setup: Setup,
        recipe: Recipe,
        inner: Sequence[ScoreTable],
        teaching: np.ndarray | None = None,
        *,
        pooled: bool = False,
    ) -> Self:
        """From each system's out-of-fold table.

        `teaching` marks the rows to learn from, by default the corpus's own. Copies in other rooms
        help to choose systems and words, and short pieces serve only the probabilities and the
        typicality. `pooled` says that one model serves all words.
        """
        judged = setup.judged[inner[0].rows] if teaching is None else teaching
        teaching = setup.originals[inner[0].rows] if teaching is None else teaching
        offsets = [
            Offsets.fit(t.take(teaching), pooled=pooled) for t in inner if recipe.equal_priors
        ]
        tables = [_in_parts(table) for table in _offset(offsets, inner)[: len(recipe.candidates)]]
        fusion, fused, unseen = None, tables[0].take(judged), tables[0]
        if len(tables) > 1:
            fusion = recipe.fusion().fit([table.take(judged) for table in tables])
            fused = fusion.fuse([table.take(judged) for table in tables])
            unseen = _held_out(fusion, tables, judged)
        selection, words = None, np.unique(setup.dataset.word_names.get_indexer(recipe.words))
        if recipe.selects_words:
            selection = select_words(WordScores.of(fused, words))
            words = words[selection.chosen]
        decisions = decisions_on(setup, unseen)
        singly = decisions.take(teaching)
        pieces = np.where(teaching, 0, setup.corpus.utterances["piece"].to_numpy()[unseen.rows])
        cuts = [decisions.take(pieces == length) for length in np.unique(pieces[pieces > 0])]
        whole = [singly.by_speaker(words), singly]
        levels = [cut for cut in cuts if _stands_for(cut, singly)] + whole
        return cls(
            offsets, fusion, selection, words, Confidence.fit(levels), Typicality.fit(levels)
        )

    def systems(self, tables: Sequence[ScoreTable]) -> list[ScoreTable]:
        """Each system's scores, with equal priors."""
        return _offset(self.offsets, tables)

    def fused(self, tables: Sequence[ScoreTable]) -> ScoreTable:
        tables = self.systems(tables)
        if self.fusion is None:
            return tables[0]
        return self.fusion.fuse(tables[: len(self.fusion.state_["weights"])])

    def decide(self, setup: Setup, tables: Sequence[ScoreTable]) -> tuple[Tested, Tested]:
        """The decisions on these utterances, and on their speakers."""
        singly = decisions_on(setup, self.fused(tables))
        return self.confidence.tested(singly), self.confidence.tested(singly.by_speaker(self.words))


def _offset(offsets: Sequence[Offsets], tables: Sequence[ScoreTable]) -> list[ScoreTable]:
    return [*map(Offsets.apply, offsets, tables)] or list(tables)


def _stands_for(pieces: Decisions, whole: Decisions) -> bool:
    """Whether most speakers have such pieces, and they are well short of a whole utterance."""
    speakers, everyone = (len(np.unique(own.table.speakers)) for own in (pieces, whole))
    return bool(2 * speakers > everyone and 1.5 * pieces.amounts[0] < np.median(whole.amounts))


def _in_parts(table: ScoreTable) -> ScoreTable:
    """Selection and fusion judge themselves fold by fold, so one validation set is divided."""
    if len(np.unique(table.folds)) > 1:
        return table
    return replace(table, folds=np.unique(table.groups, return_inverse=True)[1] % _PARTS)


def _held_out(fusion: Fusion, tables: Sequence[ScoreTable], teaching: np.ndarray) -> ScoreTable:
    """A fusion is too sure of the scores that it was fitted to, so each fold is fused without."""
    fused = []
    for number in np.unique(tables[0].folds):
        part = tables[0].folds == number
        others = [table.take(teaching & ~part) for table in tables]
        own = fusion.alike().fit(others) if len(others[0]) else fusion
        held = [table.take(part) for table in tables]
        # The percentiles of typicality must hold the novelty that `fusion` will give.
        fused.append(replace(own.fuse(held), novelty=fusion.novelty([t.novelty for t in held])))
    return join(fused)


def decisions_on(setup: Setup, table: ScoreTable) -> Decisions:
    return Decisions(table, evidence(setup.corpus.utterances.iloc[table.rows]))
