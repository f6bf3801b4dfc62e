"""Features on their way from audio to the disk cache, and from there to a fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from farm.errors import InputError, RunError
from farm.features.extractor import Extractor
from farm.runtime.store import Store, encode


class FeaturesLost(RunError):
    """A cache file went missing or was damaged during the run."""


@dataclass(frozen=True)
class Extraction:
    """One extractor's share of some decoded clips."""

    extractor: Extractor
    extractor_key: str  # as the driver found it
    shards: dict[str, list[int]]  # each cache file's clips, as positions

    @property
    def is_ours(self) -> bool:
        return type(self.extractor).__module__.startswith("farm.")

    def run(self, clips: Sequence[np.ndarray]) -> dict[str, bytes]:
        # The key of a user's class hashes its code and globals, which pickling does not keep alike.
        if self.is_ours and self.extractor.key() != self.extractor_key:
            raise InputError(
                f"{self.extractor} differs between the driver and a worker. Give every machine "
                "the same version of Dialect Farm and the same checkpoint."
            )
        wanted = [clips[position] for shard in self.shards.values() for position in shard]
        features = iter(self.extractor.extract_many(wanted))
        files = {}
        for key, shard in self.shards.items():
            arrays = list(islice(features, len(shard)))
            lengths = np.array([len(array) for array in arrays])
            files[key] = encode({"frames": np.concatenate(arrays), "lengths": lengths})
        return files


@dataclass(frozen=True)
class Pack:
    """Many utterances' features in one array, which the object store shares without copying."""

    frames: np.ndarray
    lengths: np.ndarray

    @classmethod
    def read(cls, store: Store, keys: Sequence[str]) -> Self:
        """One file at a time, so that the features are never held twice."""
        room, end = sum(map(store.size, keys)), 0
        lengths: list[np.ndarray] = []
        for key in keys:
            if (shard := store.load(key)) is None:
                raise FeaturesLost(f"{store.path(key)} was lost or damaged during the run.")
            own = shard["frames"]
            if not lengths:  # a little too long, for the files' headers
                kind = np.float16 if own.dtype == np.float16 else np.float32
                frames = np.empty((room // max(own[:1].nbytes, 1), *own.shape[1:]), kind)
            if end + len(own) > len(frames):
                raise FeaturesLost(f"{store.path(key)} changed during the run.")
            frames[end : end + len(own)] = own
            lengths.append(shard["lengths"])
            end += len(own)
        frames.flags.writeable = False
        return cls(frames[:end], np.concatenate(lengths))

    def __iter__(self) -> Iterator[np.ndarray]:
        ends = np.cumsum(self.lengths).tolist()
        return (self.frames[start:end] for start, end in zip([0, *ends], ends, strict=False))
