"""Run a batch of fits. This is the only place where an experiment's models are trained."""

from collections.abc import Callable, Container, Iterator, Sequence
from copy import copy

import numpy as np

from farm.errors import InputError, RunError
from farm.models.examples import Examples
from farm.runtime.feature_files import Pack
from farm.runtime.fit import record
from farm.runtime.plan import Group, PackOrder, Plan
from farm.runtime.store import encode


class Worker:
    def __init__(self, plan: Plan, fetch: Callable[[Sequence[PackOrder]], list[Pack]]) -> None:
        self._plan, self._fetch = plan, fetch
        self._held: dict[tuple, dict[int, np.ndarray]] = {}

    def run(self, group: Group, wanted: Container[str]) -> Iterator[tuple[str, bytes]]:
        """Each wanted fit's key and stored form, as soon as it is finished."""
        fits = {key: fit for key, fit in group.items() if key in wanted}
        if not fits:
            return
        first = next(iter(fits.values()))
        extractors = {extractor for fit in fits.values() for extractor in fit.model.extractors()}
        parts = self._plan.parts
        used = np.union1d(parts[first.train], parts[first.scored]).tolist()
        self._hold([(extractor, part) for extractor in extractors for part in used])

        def features(rows: np.ndarray) -> dict:
            places = list(zip(parts[rows].tolist(), rows.tolist(), strict=True))
            held = {e: {part: self._held[e, part] for part in used} for e in extractors}
            return {e: [arrays[part][row] for part, row in places] for e, arrays in held.items()}

        train = self._plan.labels.training_set(first.train, features(first.train))
        scored = Examples(features=features(first.scored))
        for key, fit in fits.items():
            try:
                model = copy(fit.model).fit(train)
                scores, novelty = model.score(scored), model.novelty(scored)
            except InputError:
                raise
            except Exception as error:
                raise RunError(
                    f"A fit of {fit.model} failed, so the run has no result: {error!r}. "
                    "Finished fits are kept."
                ) from error
            yield key, encode(record(fit, model, scores, novelty))

    def _hold(self, names: list[tuple]) -> None:
        """Keep only these features, so that the caches are free to evict the rest."""
        self._held = {name: self._held[name] for name in names if name in self._held}
        new = [name for name in names if name not in self._held]
        orders = [(name, order) for name in new for order in self._plan.packs[name]]
        packs = self._fetch([order for _, order in orders]) if orders else []
        for (name, order), pack in zip(orders, packs, strict=True):
            self._held.setdefault(name, {}).update(zip(order.rows.tolist(), pack, strict=True))
