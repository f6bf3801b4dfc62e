"""A dry run: walk through an experiment with made-up scores, then time a sample of its fits."""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from farm.corpus.labels import counted
from farm.evaluation.scores import ScoreTable
from farm.features.extractor import Extractor
from farm.models.model import Model
from farm.runtime.dataset import Dataset
from farm.runtime.farm import Farm
from farm.runtime.fit import Fit
from farm.runtime.plan import Group, Needs, make_plan, needed_shards, share_work

SAMPLE_SECONDS = 10
SAMPLE_AUDIO_SECONDS = 900  # a larger fit is timed on part of its rows, and scaled by its cost
_FILE_BLOCK = 4096


class DryRun(Farm):
    """Which settings survive a round is luck here, but how many is not."""

    shows_progress = False

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        super().__init__(home, workers=0)
        self._asked: Group = {}
        self._rng = np.random.default_rng(0)

    def score(self, dataset: Dataset, fits: Sequence[Fit], stage: str) -> list[ScoreTable]:
        keys, self._dataset = dataset.keys(fits), dataset
        self._asked |= dict(zip(keys, fits, strict=True))
        classes, tables = len(dataset.labels.dialect_names), []
        for key, fit in zip(keys, fits, strict=True):
            stored = self.fit_store.load(key)  # real scores lead to the real next round
            scores = stored["scores"] if stored else self._rng.random((len(fit.scored), classes))
            tables.append(dataset.labels.table(fit.scored, scores, fit.model.score_kind, fit.fold))
        return tables

    def train(self, dataset: Dataset, fits: Sequence[Fit], stage: str) -> list[Model]:
        self.score(dataset, fits, stage)
        raise DryRunOver

    def expect(self, dataset: Dataset, extractor: Extractor, rows: np.ndarray) -> None:
        """A sample must not set off the whole extraction."""

    def estimate(self) -> str:
        missing = {key: fit for key, fit in self._asked.items() if key not in self.fit_store}
        lines = [f"Fits: {len(self._asked):,}, of which {len(missing):,} are not stored yet"]
        if not missing:
            return lines[0]
        dataset = self._dataset
        needs = needed_shards(dataset, missing.values())
        extraction_seconds, disk = self._time_features(dataset, self.unextracted(dataset, needs))
        fit_seconds, timed = self._time_fits(dataset, missing)
        row_bytes = 4 * len(dataset.labels.dialect_names)
        disk += sum(_FILE_BLOCK + row_bytes * len(fit.scored) for fit in missing.values())
        lines += [
            f"CPU hours: {_hours(fit_seconds + extraction_seconds)}, of which features take "
            f"{extraction_seconds / (fit_seconds + extraction_seconds):.0%}, from {timed} fits "
            "timed here",
            f"Disk: about {disk / 2**20:,.0f} MB more in FARM_HOME",
        ]
        return "\n".join(lines)

    def _time_features(self, dataset: Dataset, needs: Needs) -> tuple[float, float]:
        seconds = disk = 0.0
        for extractor, shards in needs.items():
            first, *rest = shards
            self.features(dataset, extractor, first.rows)  # loads and compiles
            start, heard, size = time.process_time(), 0.0, 0
            for position in self._rng.permutation(len(rest))[:20]:
                rows = rest[position].rows
                size += sum(array.nbytes for array in self.features(dataset, extractor, rows))
                heard += dataset.seconds[rows].sum()
                if time.process_time() - start > SAMPLE_SECONDS:
                    break
            scale = sum(dataset.seconds[shard.rows].sum() for shard in rest) / (heard or 1)
            seconds += scale * (time.process_time() - start)
            disk += scale * size + len(rest) * _FILE_BLOCK / 2
        return seconds, disk

    def _time_fits(self, dataset: Dataset, fits: Group) -> tuple[float, int]:
        def cost(group: Sequence[Fit]) -> float:
            return sum(fit.model.cost(dataset.seconds[fit.train].sum()) for fit in group)

        groups = [list(group.values()) for group in share_work(fits)]
        # One word's fits stand for all, so that few features have to be extracted.
        parts = [dataset.parts[group[0].train[:1]].tolist() for group in groups]
        alike = [group for group, part in zip(groups, parts, strict=True) if part == max(parts)]
        samples: list[tuple[float, float, int]] = []
        for position in self._rng.permutation(len(alike)):
            first = alike[position][0]
            train, scored = (
                self._thinned(dataset, first.train),
                self._thinned(dataset, first.scored),
            )
            group = [replace(fit, train=train, scored=scored) for fit in alike[position]]
            self.extract(dataset, needs := needed_shards(dataset, group))
            start = time.process_time()
            # Run afresh, never looked up: a cache hit would time as nothing.
            keyed = dict(zip(dataset.keys(group), group, strict=True))
            self.engine.train(make_plan(dataset, keyed, needs, 1, 1), lambda amount: None)
            samples.append((time.process_time() - start, cost(group), len(group)))
            if sum(seconds for seconds, _, _ in samples[1:]) > SAMPLE_SECONDS:
                break
        seconds, costs, count = np.sum(samples[1:] or samples, axis=0)  # the first also compiles
        return seconds / costs * sum(map(cost, groups)), int(count)

    def _thinned(self, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
        step = int(dataset.seconds[rows].sum() // SAMPLE_AUDIO_SECONDS) + 1
        return rows[:: min(step, len(rows) // (3 * len(dataset.labels.dialect_names)) + 1)]


def _hours(seconds: float) -> str:
    if seconds >= 3600:
        return f"about {seconds / 3600:,.1f}"
    return f"under one (about {counted(math.ceil(seconds / 60), 'minute')})"


class DryRunOver(Exception):
    """The experiment went on to need trained models, which a dry run does not have."""
