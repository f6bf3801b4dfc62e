"""What is done to one row's samples when they are read."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from farm.corpus.alterations.effects import by_telephone, with_colour, with_echo, with_noise
from farm.corpus.alterations.rooms import Room, moved
from farm.sampling import RATE

VERSION = 1  # raise it when any altered samples change, to outdate their cached features
TEST_NOISE = 10  # dB below the speech
TEST_ECHO = 0.6  # seconds
_SHOWS_ITS_ROOM = 3 * RATE  # samples from which an utterance is likely to hold a pause
_CODECS = ("GSM610", "GSM610", "G721_32", "NMS_ADPCM_16", "ULAW")


class Kind(StrEnum):
    # To learn from.
    PLAIN = "plain"
    MOVED = "moved"
    MOVED_WITH_ECHO = "moved, with echo"
    DEGRADED = "degraded"
    # Only to test on.
    SWAPPED = "swapped"
    NOISE = "noise"
    ECHO = "echo"
    TELEPHONE = "telephone"


_MOVED = (Kind.MOVED, Kind.MOVED_WITH_ECHO)
COPIES = (Kind.PLAIN, *_MOVED, Kind.DEGRADED)
IN_ANOTHER_ROOM = (*_MOVED, Kind.SWAPPED)
CONDITIONS = (Kind.NOISE, Kind.ECHO, Kind.TELEPHONE)


@dataclass(frozen=True)
class Sample:
    """Some of one speaker's audio, in which their room can be heard."""

    id: str  # a hash of the audio
    speaker: str
    spans: tuple[tuple[str, str, int, float, float], ...]  # file, checksum, channel, start, end


@dataclass(frozen=True, slots=True)
class Alteration:
    kind: Kind
    seed: int
    band: float
    rooms: tuple[Sample, Sample] | None = None  # the speaker's own, and the one that is borrowed

    def apply(self, samples: np.ndarray, room_of: Callable[[Sample], Room]) -> np.ndarray:
        random, level = np.random.default_rng(self.seed), samples.std()
        if self.kind == Kind.MOVED_WITH_ECHO:
            samples = with_echo(samples, random.uniform(0.2, 0.9), random)
        if self.rooms:
            own = Room.of([samples]) if len(samples) >= _SHOWS_ITS_ROOM else room_of(self.rooms[0])
            samples = moved(samples, own, room_of(self.rooms[1]), random)
        elif self.kind in IN_ANOTHER_ROOM:  # nobody can lend one
            samples = with_colour(samples, 4, random)
            samples = with_noise(samples, random.uniform(12, 30), self.band, random)
        if self.kind == Kind.DEGRADED:
            samples = self._degraded(samples, random)
        elif self.kind == Kind.NOISE:
            samples = with_noise(samples, TEST_NOISE, self.band, random)
        elif self.kind == Kind.ECHO:
            samples = with_echo(samples, TEST_ECHO, random)
        elif self.kind == Kind.TELEPHONE:
            samples = by_telephone(samples)
        return (samples * (level / (samples.std() + 1e-20))).astype(np.float32)

    def _degraded(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        if random.random() < 0.3:
            samples = with_echo(samples, random.uniform(0.2, 0.9), random)
        samples = with_colour(samples, 3, random)
        if random.random() < 0.8:
            samples = with_noise(samples, random.uniform(3, 18), self.band, random)
        if random.random() < 0.4:
            samples = by_telephone(samples, _CODECS[random.integers(len(_CODECS))])
        return samples
