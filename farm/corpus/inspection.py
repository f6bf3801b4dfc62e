"""Decode each recording once, and remember what it held under a hash of its bytes."""

import hashlib
import json
import math
import os
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from farm.corpus.bandwidth import bandwidth, power_spectrum
from farm.corpus.decoding import BadAudio, Span, cut, open_recording
from farm.files import farm_home

VERSION = 2  # raise it when `Facts` or the way they are measured changes

_FILES_A_ROUND = 2000  # an interrupted run keeps its finished rounds


class Facts(NamedTuple):
    """What decoding found in one span of a recording."""

    fault: str = ""
    id: str = ""
    checksum: str = ""
    seconds: float = 0.0
    file_seconds: float = 0.0
    rate: int = 0
    channels: int = 0
    codec: str = ""
    bandwidth: float = 0.0
    level: float = 0.0


def inspect_audio(rows: pd.DataFrame, channel: int, *, cached: bool) -> pd.DataFrame:
    """`Facts` for rows of `file`, `start` and `end`, under the same index."""
    ordered = rows[["file", "start", "end"]].sort_values(["file", "start", "end"])
    files = _spans_by_file(ordered)
    parts = []
    threads = min(os.cpu_count() or 1, 8)
    progress = tqdm(
        desc="Checking audio", total=len(rows), unit=" rows", delay=2, leave=False, disable=None
    )
    pool = ThreadPoolExecutor(threads)
    try:
        while batch := list(islice(files, _FILES_A_ROUND)):
            parts.append(pd.DataFrame(_inspect_round(batch, channel, cached, pool, progress)))
    finally:
        pool.shutdown(cancel_futures=True)
        progress.close()
    facts = pd.concat(parts) if parts else pd.DataFrame([Facts()]).iloc[:0]
    return facts.set_axis(ordered.index).reindex(rows.index)


def checksum(file: str) -> str:
    """A hash of the file's bytes, or "" if they cannot be read."""
    hasher = hashlib.sha256()
    try:
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
            while data := stream.read(1 << 18):
                hasher.update(data)
    except OSError:
        return ""
    return hasher.hexdigest()[:32]


def _spans_by_file(ordered: pd.DataFrame) -> Iterator[tuple[str, list[Span]]]:
    times = ordered[["start", "end"]].to_numpy(float)
    firsts = np.flatnonzero(ordered["file"] != ordered["file"].shift()).tolist()
    ends = [*firsts[1:], len(ordered)]
    for file, first, end in zip(ordered["file"].iloc[firsts], firsts, ends, strict=False):
        yield file, times[first:end].tolist()


def _inspect_round(
    batch: list[tuple[str, list[Span]]],
    channel: int,
    cached: bool,
    pool: ThreadPoolExecutor,
    progress: tqdm,
) -> list[Facts]:
    # Handing a thread one small file costs more than hashing it.
    size = max(len(batch) // 32, 1)
    groups = [batch[first : first + size] for first in range(0, len(batch), size)]
    hashed = pool.map(lambda group: [checksum(file) for file, _ in group], groups)
    checksums = [value for group in hashed for value in group]
    keys = [
        hashlib.sha256(f"{value} {channel} {spans}".encode()).hexdigest()[:32]
        for value, (_, spans) in zip(checksums, batch, strict=True)
    ]
    found = _recall(keys) if cached else {}
    missing = [index for index, key in enumerate(keys) if key not in found]
    progress.update(sum(len(facts) for facts in found.values()))

    def inspect(index: int) -> list[Facts]:
        file, spans = batch[index]
        return _inspect_file(file, spans, channel, checksums[index])

    fresh = {}
    for group in pool.map(
        lambda indices: {keys[i]: inspect(i) for i in indices},
        [missing[first : first + size] for first in range(0, len(missing), size)],
    ):
        fresh.update(group)
        progress.update(sum(len(facts) for facts in group.values()))
    if cached:  # a fault may pass, as a lack of rights does, so it is never remembered
        _remember({key: facts for key, facts in fresh.items() if facts[0].checksum})
    found.update(fresh)
    return [facts for key in keys for facts in found[key]]


class _Meter:
    """Adds up one span's blocks."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.hasher = hashlib.sha256(rate.to_bytes(4, "little"))
        self.count = 0
        self.energy = 0.0
        self.spectrum = np.zeros(1)

    def add(self, samples: np.ndarray) -> None:
        if not len(samples):
            return
        self.hasher.update(samples.data)
        self.count += len(samples)
        centred = samples - samples.sum(dtype=np.float64) / len(samples)
        self.energy += float(np.square(centred).sum())
        self.spectrum = self.spectrum + power_spectrum(centred, self.rate) * len(samples)

    def facts(self) -> Facts:
        power = self.energy / max(self.count, 1)
        if not power < 1e20:
            return Facts(fault="it has samples that are not finite numbers: export it again")
        return Facts(
            id=self.hasher.hexdigest()[:32],
            seconds=self.count / self.rate,
            rate=self.rate,
            bandwidth=bandwidth(self.spectrum / max(self.count, 1), self.rate),
            level=round(10 * math.log10(max(power, 1e-20)), 2),
        )


def _inspect_file(file: str, spans: Sequence[Span], channel: int, expected: str) -> list[Facts]:
    meters: dict[int, _Meter] = {}
    found = [Facts()] * len(spans)

    def take(index: int, samples: np.ndarray, is_last: bool) -> None:
        meter = meters.pop(index, None) or _Meter(recording.rate)
        meter.add(samples)
        if is_last:
            found[index] = meter.facts()
        else:
            meters[index] = meter

    try:
        with open_recording(file) as recording, np.errstate(all="ignore"):
            seconds = cut(recording, spans, [channel] * len(spans), take, to_the_end=True)
        if checksum(file) != expected:
            raise BadAudio("it changed while it was read: wait until it has been copied")
    except BadAudio as fault:
        return [Facts(fault=str(fault))] * len(spans)
    return [
        facts._replace(
            checksum=expected,
            file_seconds=seconds,
            channels=recording.channels,
            codec=recording.codec,
        )
        for facts in found
    ]


def _recall(keys: list[str]) -> dict[str, list[Facts]]:
    query = "SELECT key, facts FROM spans WHERE key IN (SELECT value FROM json_each(?))"
    try:
        return {
            key: [Facts(*values) for values in json.loads(text)]
            for key, text in _execute(query, json.dumps(keys))
        }
    except (ValueError, TypeError):  # a damaged entry, which is about to be replaced
        return {}


def _remember(found: dict[str, list[Facts]]) -> None:
    if found:
        query = "INSERT OR REPLACE INTO spans SELECT key, value FROM json_each(?)"
        _execute(query, json.dumps(found))


def _execute(query: str, argument: str) -> list[tuple[str, str]]:
    """The cache only saves time: a damaged one is thrown away, a full or busy one passed over."""
    path = farm_home() / "audio" / f"facts-{VERSION}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=30)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS spans (key TEXT PRIMARY KEY, facts TEXT)")
            return database.execute(query, [argument]).fetchall()
    except (sqlite3.OperationalError, OSError):
        pass
    except sqlite3.DatabaseError:
        path.unlink(missing_ok=True)
    return []
