"""Hashes of files' bytes. A large file is hashed again only if it may have changed.

As in Git's index, that is told by its status, which includes the time of its last change (ctime).
Every write moves that time, and no program can set it back.
"""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from farm.corpus import memo
from farm.files import digest

LEAST_BYTES = 1 << 18  # a smaller file is hashed about as fast as it is looked up
SETTLED_SECONDS = 3  # a file changed this recently could change again within its clock's tick
_COARSE_TICK = 10_000_000  # ns: FAT, exFAT and some network mounts, which keep no true ctime

_known: dict[str, str] = {}  # checksums, by stamp


def checksum(file: str) -> str:
    """A hash of the file's bytes, or "" if they cannot be read."""
    if (stamp := _stamp(file)) in _known:
        return _known[stamp]
    hasher = hashlib.sha256()
    try:
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
            while data := stream.read(1 << 18):
                hasher.update(data)
    except OSError:
        return ""
    value = hasher.hexdigest()[:32]
    if stamp and stamp == _stamp(file):
        _known[stamp] = value
    return value


@contextmanager
def kept_between_commands(files: Sequence[str]) -> Iterator[None]:
    """Within the block, `checksum` knows what earlier commands found; later ones learn from it."""
    stamps = set(map(_stamp, files)) - {""}
    recalled = memo.recall(stamps)
    _known.update(recalled)
    yield
    memo.remember({stamp: _known[stamp] for stamp in stamps - set(recalled) if stamp in _known})


def _stamp(file: str) -> str:
    """A hash of the file's status, or "" where that must not stand in for its bytes."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return ""
    is_settled = time.time() - status.st_ctime > SETTLED_SECONDS
    if status.st_size < LEAST_BYTES or not is_settled or not status.st_ctime_ns % _COARSE_TICK:
        return ""
    place = (file, status.st_dev, status.st_ino)
    return digest([*place, status.st_size, status.st_mtime_ns, status.st_ctime_ns])
