"""One round of fits on Ray Tune; a trial is a batch."""

import logging
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import ray
from ray import tune
from ray.exceptions import RayTaskError

from farm.errors import InputError, RunError
from farm.runtime.actors import RETRIES
from farm.runtime.feature_files import Pack
from farm.runtime.plan import PackOrder, Plan
from farm.runtime.startup import enter_worker
from farm.runtime.worker import Worker

SAVE_SECONDS = 0.25  # fits quicker than this travel to the store together
POLL_SECONDS = 0.5


class BatchTrial(tune.Trainable):
    def setup(self, config: dict, plan: Plan, caches: Sequence[Any], keeper: Any) -> None:
        enter_worker()
        self._plan, self._caches, self._keeper = plan, caches, keeper
        self._worker = Worker(plan, self._fetch)

    def reset_config(self, new_config: dict) -> bool:
        return True

    def step(self) -> dict:
        """Raises only what a retry may cure. Other failures are reported, and stop the round."""
        try:
            return {"done": True, "busy_seconds": self._run_batch()}
        except RayTaskError as error:
            return {"done": True, "failure": error.cause}
        except (InputError, RunError) as error:
            return {"done": True, "failure": error}

    def _run_batch(self) -> float:
        batch = self._plan.batches[self.config["batch"]]
        # A retried trial repeats only what its first try left unfinished.
        wanted = ray.get(self._keeper.missing.remote([key for group in batch for key in group]))
        finished, saving, sent = {}, [], time.monotonic()
        start = time.monotonic()
        for group in batch:
            for key, data in self._worker.run(group, wanted):
                finished[key] = data
                if time.monotonic() - sent > SAVE_SECONDS:
                    ray.get(saving)  # long done; a full disk must stop the batch
                    saving = [self._keeper.save.remote(finished)]
                    finished, sent = {}, time.monotonic()
        busy = time.monotonic() - start
        ray.get([*saving, self._keeper.save.remote(finished)])
        return busy

    def _fetch(self, orders: Sequence[PackOrder]) -> list[Pack]:
        return ray.get(ray.get([self._caches[o.owner].pack.remote(o.keys) for o in orders]))


class _Watch(tune.Callback):
    """Moves the progress bar, and notes the first failure."""

    def __init__(self, keeper: Any, on_saved: Callable[[list[str]], object]) -> None:
        self._keeper, self._on_saved, self._polled = keeper, on_saved, 0.0
        self.failure: BaseException | None = None
        self.busy_seconds = 0.0

    def __reduce__(self) -> tuple:
        return tune.Callback, ()  # Tune saves its callbacks, and a progress bar cannot be saved

    def on_step_end(self, iteration: int, trials: list, **info: Any) -> None:
        if time.monotonic() - self._polled > POLL_SECONDS:
            self._on_saved(ray.get(self._keeper.news.remote()))
            self._polled = time.monotonic()

    def on_trial_result(
        self, iteration: int, trials: list, trial: Any, result: dict, **_: Any
    ) -> None:
        self.busy_seconds += result.get("busy_seconds", 0)
        self.failure = self.failure or result.get("failure")


class _OnFailure(tune.Stopper):
    failed = False

    def __call__(self, trial_id: str, result: dict) -> bool:
        self.failed |= "failure" in result
        return False

    def stop_all(self) -> bool:
        return self.failed


def run_trials(
    plan: Plan,
    caches: Sequence[Any],
    keeper: Any,
    *,
    gpus: float,
    most_at_once: int | None,
    on_saved: Callable[[list[str]], object],
) -> float:
    """Run every batch, or raise. Returns the seconds that workers spent on fits."""
    watch = _Watch(keeper, on_saved)
    trial = tune.with_parameters(BatchTrial, plan=plan, caches=caches, keeper=keeper)
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory(prefix="farm-") as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = tune.Tuner(
            tune.with_resources(trial, {"cpu": 1, "gpu": gpus}),
            param_space={"batch": tune.grid_search(list(range(len(plan.batches))))},
            tune_config=tune.TuneConfig(reuse_actors=True, max_concurrent_trials=most_at_once),
            run_config=tune.RunConfig(
                name="round",
                storage_path=scratch,
                verbose=0,
                callbacks=[watch],
                stop=_OnFailure(),
                failure_config=tune.FailureConfig(max_failures=RETRIES),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    if watch.failure is not None:
        raise watch.failure
    if results.errors:  # Tune itself returns as if all were well
        cause = str(results.errors[0]).strip().splitlines()[-1]
        raise RunError(
            f"A trial failed {RETRIES + 1} times, so the run has no result: {cause} "
            "Finished fits are kept; if memory ran out, try fewer --workers."
        )
    on_saved(ray.get(keeper.news.remote()))
    return watch.busy_seconds
