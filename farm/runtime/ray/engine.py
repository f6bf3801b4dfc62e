"""Run the farm's work on Ray. No worker needs the driver's disk."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
import ray

from farm.features.extractor import Extractor
from farm.models.model import Model
from farm.runtime.in_process import extract_here
from farm.runtime.plan import ExtractionJob, Plan
from farm.runtime.progress import Advance
from farm.runtime.ray.actors import FitKeeper, SpeakerCache, start_here
from farm.runtime.ray.checkpoints import CheckpointServer, own_settings
from farm.runtime.ray.launches import Launches
from farm.runtime.ray.machines import PER_GPU, Machines
from farm.runtime.ray.tasks import Task, Tasks
from farm.runtime.store import Store
from farm.runtime.usage import Receipt
from farm.work import Work

if TYPE_CHECKING:
    from farm.runtime.ray.tuning import Tuning

MOST_CACHES = 8
LITTLE_AUDIO = 1200  # seconds, whose light features cost less than starting the trials again


class OnRay:
    def __init__(
        self,
        features: Store,
        fits: Store,
        workers: int | None,
        budget: int,
        note: Callable[[Receipt], None],
        *,
        embedded: bool,
    ) -> None:
        self._features, self._note, self._machines = features, note, Machines(workers)
        logs = ray._private.worker.global_worker.node.get_logs_dir_path()
        self._launches, self._said = Launches(Path(logs, "monitor.log")), set[str]()
        self.owners = min(max((psutil.cpu_count() or 1) // 2, 2), MOST_CACHES)
        self.caches = [
            start_here(SpeakerCache, features, budget // self.owners) for _ in range(self.owners)
        ]
        self.keeper = start_here(FitKeeper, fits)
        self._server = (
            None if embedded else start_here(CheckpointServer, own_settings(), Path.cwd())
        )
        self._tuning: Tuning | None = None
        self._begin()

    @property
    def workers(self) -> int:
        return self._machines.most_cores or max(self._machines.at_work().cores, 1)

    def at_work(self) -> Work:
        return self._machines.at_work(**self._needs, gpus=self._machines.gpus(self._gpu_user))

    def news(self) -> list[str]:
        """What the user should be told, each thing once."""
        lines = [*self._machines.news, *self._launches.failures()]
        firsts = {line.partition(". ")[0]: line for line in lines}
        unsaid = [line for first, line in firsts.items() if first not in self._said]
        self._said |= firsts.keys()
        return unsaid

    def map(
        self,
        function: Callable,
        items: Sequence,
        advance: Advance,
        sizes: Sequence[float],
        *,
        label: str,
        memory: int,
        here: bool,
    ) -> list:
        answers = [None] * len(items)

        def done(position: int, answer: Any, receipt: Receipt) -> None:
            answers[position] = answer
            self._take(receipt)
            advance(sizes[position])

        self._stop_tuning()  # its trials hold the cores
        self._begin(memory=memory, here=here)
        task = partial(Task, name=label, function=ray.put(function), memory=memory, here=here)
        tasks = (task(argument=item, done=partial(done, n)) for n, item in enumerate(items))
        Tasks(self._machines, self._server, tasks).run(label, lambda: advance(0))
        return answers

    def extract(self, jobs: Sequence[ExtractionJob], advance: Advance) -> None:
        extractions = [each for job in jobs for each in job.extractions]
        extractors = {each.extractor for each in extractions}
        memory = {extractor: extractor.memory() for extractor in extractors}
        is_light = all(each.is_ours for each in extractions) and not any(memory.values())
        if self._tuning and is_light and sum(job.seconds for job in jobs) <= LITTLE_AUDIO:
            extract_here(jobs, self._features, advance)
            return

        def done(seconds: float, _: None, receipt: Receipt) -> None:
            self._take(receipt)
            advance(seconds)

        def tasks() -> Iterator[Task]:
            for job in jobs:
                cache = self.caches[job.owner]
                clips = cache.audio.remote(job.utterances)
                for extraction in job.extractions:
                    yield Task(
                        name=f"Features: {type(extraction.extractor).__name__}",
                        function=extraction.run,
                        argument=clips,
                        memory=memory[extraction.extractor],
                        extractor=extraction.extractor,
                        then=cache.save.remote,
                        done=partial(done, job.seconds / len(job.extractions)),
                    )

        self._stop_tuning()
        user = next((extractor for extractor in extractors if extractor.uses_gpu), None)
        self._begin(user, memory=max(memory.values(), default=0))
        Tasks(self._machines, self._server, tasks()).run("Computing features", lambda: advance(0))

    def train(self, plan: Plan, advance: Advance) -> None:
        from farm.runtime.ray.tuning import GpuLost, Tuning

        def look(saved: Sequence[str]) -> int:
            advance(sum(plan.costs.get(key, 0) for key in saved))
            return self._machines.gpus(self._gpu_user) * PER_GPU

        fits = (fit for batch in plan.batches for group in batch for fit in group.values())
        self._begin(next((fit.model for fit in fits if fit.model.uses_gpu), None))
        actors = self.caches, self.keeper, self._server
        while True:
            self._tuning = self._tuning or Tuning(actors, self._machines)
            try:
                self._tuning.run(plan, look, self._take)
                return
            except BaseException as error:
                self._stop_tuning()  # or a notebook's next round would meet this one's trials
                if not isinstance(error, GpuLost):
                    raise

    def close(self, *, ray_stays: bool) -> None:
        self._stop_tuning()
        for actor in filter(None, (*self.caches, self.keeper, self._server)) if ray_stays else ():
            ray.kill(actor)

    def _begin(self, gpu_user: Model | Extractor | None = None, **needs: Any) -> None:
        self._gpu_user, self._needs = gpu_user, needs
        self._machines.gpus(gpu_user, wait=True)

    def _take(self, receipt: Receipt) -> None:
        used = self._machines.used_gpu(self._gpu_user, receipt.machine)
        self._note(receipt if used else replace(receipt, gpus=0))

    def _stop_tuning(self) -> None:
        if self._tuning is not None:
            self._tuning.close()
            self._tuning = None
