"""A quick model that can be slowed, watched and broken. `python -m` runs `farm` with it."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from farm.features.spectral import Mfcc
from farm.files import digest
from farm.models.model import Model

TOY = "tests.support.toy:Toy"


@dataclass(kw_only=True)
class Toy(Model):
    """The nearest class mean of a few cepstra."""

    name = "toy"
    score_kind = "margin"
    space: ClassVar = {"first": (0, 1, 2, 3, 4), "width": (1, 3, 6)}

    first: int = 1
    width: int = 6
    pause: float = 0.0
    log: str = ""  # a file that gets the process id and a name for every finished fit
    fault: str = ""

    def extractors(self):
        return (Mfcc(band=self.band),)

    def cost(self, seconds):
        return 0.01 + self.pause

    def learn(self, train):
        time.sleep(self.pause)
        if self.fault == "raise" and self.first == 2:
            raise ZeroDivisionError("broken on purpose")
        if self.fault == "die":
            os._exit(1)
        rows = self._rows(train)
        if self.log:
            with Path(self.log).open("a") as log:
                log.write(f"{os.getpid()} {digest(self.settings(), rows.tobytes())}\n")
        means = np.array([rows[train.labels == c].mean(axis=0) for c in range(len(train.present))])
        return {"means": means, "scale": rows.std(axis=0)}

    def apply(self, examples):
        gaps = (self._rows(examples)[:, None] - self.state_["means"]) / self.state_["scale"]
        return -(gaps**2).sum(axis=2)

    def _rows(self, examples):
        kept = slice(self.first, self.first + self.width)
        return np.array([c[:, kept].mean(axis=0) for c in examples.features[self.extractors()[0]]])


if __name__ == "__main__":
    from farm.commands import main
    from farm.models.registry import MODELS

    MODELS["toy"] = TOY
    raise SystemExit(main())
