"""A trained locator, ready for new recordings, and its folder: JSON and arrays, with no code."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import safetensors.numpy
from safetensors import SafetensorError

from farm import __version__
from farm.classifier.folder import checksum
from farm.classifier.predictor import By, Predictor, Recordings, Source, require_unit
from farm.classifier.recordings import with_own_columns
from farm.errors import InputError
from farm.files import digest
from farm.geography.earth import Projection
from farm.geography.locating.area import Area
from farm.geography.locating.model import Location
from farm.geography.locating.surfaces import COLUMNS, Level, Scored, Surface, make_surfaces, pool
from farm.models.examples import Examples

FORMAT = 1
DESCRIPTION = "locator.json"
_ARRAYS = "locator.safetensors"
_DECIDED_TOGETHER = 1000


@dataclass(kw_only=True, eq=False)
class Locator(Predictor):
    """A trained model for each word, or one for continuous speech (word "")."""

    models: Mapping[str, Location] = field(repr=False)
    area: Area = field(repr=False)
    levels: Sequence[Level] = field(repr=False)
    band: float  # Hz
    least_speech: float  # seconds
    outlines: str = field(repr=False)  # the user's own, for maps
    measured: Mapping[str, Any] = field(repr=False)  # the nested figures

    @classmethod
    def load(cls, path: Source) -> Self:
        folder = Path(path).expanduser()
        try:
            return cls(**_read(folder))
        except InputError as error:
            raise InputError(f"{folder}: {error}") from None
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            OSError,
            SafetensorError,
        ) as error:
            raise InputError(
                f"{folder} holds no whole locator: it is damaged or was edited ({error}). Copy the "
                "folder that `farm train --target location` wrote again."
            ) from None

    def files(self) -> dict[str, bytes]:
        arrays = {"cells": self.area.cells, "log_prior": self.area.log_prior}
        for number, model in enumerate(self.models.values()):
            arrays |= {f"{number}/{name}": array for name, array in model.state_.items()}
        data = safetensors.numpy.save({n: np.ascontiguousarray(a) for n, a in arrays.items()})
        model = next(iter(self.models.values()))
        description = {
            "format": FORMAT,
            "written_by": __version__,
            "measured": dict(self.measured),
            "checkpoint": model.checkpoint,
            "words": list(self.models),
            "band": self.band,
            "least_speech": self.least_speech,
            "settings": {"reach": model.reach, "penalty": model.penalty},
            "features": model.feature_keys(),
            "projection": asdict(self.area.projection),
            "step": self.area.step,
            "levels": [asdict(level) for level in self.levels],
            "outlines": self.outlines,
            "arrays": digest(data),
        }
        text = json.dumps(
            description | {"checksum": checksum(description)}, indent=2, ensure_ascii=False
        )
        return {_ARRAYS: data, DESCRIPTION: text.encode()}

    @property
    def words(self) -> list[str]:
        """Empty for a locator of continuous speech."""
        return sorted(filter(None, self.models))

    def predict(
        self,
        sources: Recordings | Iterable[Recordings],
        *,
        by: By = "utterance",
        surfaces: bool = False,
        **reading: Any,
    ) -> pd.DataFrame:
        """Place audio files, arrays and rows of manifests; the arguments are `Classifier`'s.

        Returns `path`, `start` and `end` (or `speaker`), `predicted_latitude` and `_longitude`,
        `radius_km`, within which 9 in 10 speakers live, `region_km2`, and `reason`, which says
        why a row has no answer. With `surfaces`, the column `surface` holds what a map needs.
        """
        require_unit(by)
        rows, heard = self._listen(sources, **reading)
        asked = self._asked(rows, by)
        models = self.models
        scored = [Scored(r, s, models[w].state_["anchors"], models[w].reach) for r, w, s in heard]
        deciding = rows.index if by == "utterance" else rows["speaker"].factorize()[0]
        decisions = pd.Series(deciding)[rows["reason"] == ""]
        found: dict[int, Surface] = {}
        for _, batch in decisions.groupby(decisions // _DECIDED_TOGETHER):
            codes, answered = pd.factorize(batch)
            pooled = pool(scored, rows, pd.Series(codes, batch.index), self.area)
            found |= zip(answered, make_surfaces(*pooled, self.area, self.levels), strict=True)
        answers = pd.DataFrame(
            [own.summary() for own in found.values()], list(found), COLUMNS, float
        )
        table = asked.drop(columns="reason").join(answers).assign(reason=asked["reason"])
        table = with_own_columns(table, rows, by)
        return table.assign(surface=[*map(found.get, table.index)]) if surfaces else table

    def score(self, clips: Sequence[np.ndarray], word: str = "") -> np.ndarray:
        """Unscreened scores (clips, the word's anchors) of 16 kHz mono samples."""
        model = self.models[word]
        return model.score(
            Examples(features={e: e.extract_many(clips) for e in model.extractors()})
        )


def _read(folder: Path) -> dict[str, Any]:
    description = json.loads((folder / DESCRIPTION).read_bytes())
    if description["format"] != FORMAT:
        raise InputError(
            f"the locator has format {description['format']}, and this version reads {FORMAT}. "
            f"Use Dialect Farm {description['written_by']}, or train it again."
        )
    data = (folder / _ARRAYS).read_bytes()
    if (digest(data), checksum(description)) != (description["arrays"], description["checksum"]):
        raise ValueError("it does not match its checksum")
    arrays, models = safetensors.numpy.load(data), {}
    settings = {name: description[name] for name in ("band", "checkpoint")} | description[
        "settings"
    ]
    if Location(**settings).feature_keys() != description["features"]:
        raise InputError(
            "its features would differ here from those it was trained on. Use the Dialect Farm "
            f"and the checkpoint that {DESCRIPTION} names, or train it again."
        )
    for number, word in enumerate(description["words"]):
        models[word] = model = Location(**settings)
        own = {key: array for key, array in arrays.items() if key.startswith(f"{number}/")}
        model.state_ = {key.partition("/")[2]: array for key, array in own.items()}
    projection = Projection(**description["projection"])
    return {
        "models": models,
        "area": Area(projection, description["step"], arrays["cells"], arrays["log_prior"]),
        "levels": [Level(**level) for level in description["levels"]],
        **{name: description[name] for name in ("band", "least_speech", "outlines", "measured")},
    }
