"""Run the farm's work in this process, without Ray: for a debugger, or a handful of fits."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from farm.corpus.audio import read_utterances
from farm.runtime.feature_files import Pack
from farm.runtime.plan import ExtractionJob, Plan
from farm.runtime.progress import Advance
from farm.runtime.store import Store
from farm.runtime.usage import Receipt
from farm.runtime.worker import Worker
from farm.work import Work


class InProcess:
    owners = workers = 1

    def __init__(self, features: Store, fits: Store, note: Callable[[Receipt], None]) -> None:
        self._features, self._fits, self._note = features, fits, note

    def at_work(self) -> Work:
        return Work(machines=1, cores=1)

    def news(self) -> list[str]:
        return []

    def map(
        self,
        function: Callable,
        items: Sequence,
        advance: Advance,
        sizes: Sequence[float],
        **_: Any,
    ) -> list:
        answers = []
        for item, size in zip(items, sizes, strict=True):
            answers.append(function(item))
            advance(size)
        self._note(Receipt("", cores=1))
        return answers

    def extract(self, jobs: Sequence[ExtractionJob], advance: Advance) -> None:
        extract_here(jobs, self._features, advance)
        self._note(Receipt("", cores=1))

    def train(self, plan: Plan, advance: Advance) -> None:
        start = time.monotonic()
        worker = Worker(plan, lambda orders: [Pack.read(self._features, o.keys) for o in orders])
        with threadpool_limits(1):
            for group in (group for batch in plan.batches for group in batch):
                for key, data in worker.run(group, group):
                    self._fits.save({key: data})
                    advance(plan.costs[key])
        self._note(Receipt("", cores=1, fit_seconds=time.monotonic() - start))


def extract_here(jobs: Sequence[ExtractionJob], features: Store, advance: Advance) -> None:
    with threadpool_limits(1):  # as on Ray, since sums round differently on more threads
        for job in jobs:
            clips = read_utterances(job.utterances)
            for extraction in job.extractions:
                features.save(extraction.run(clips))
            del clips  # or two long recordings would be held at once
            advance(job.seconds)
