"""The files under a corpus's folders, and which belong together."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

import pandas as pd

from farm.corpus.findings import Findings
from farm.corpus.importing.patterns import Pattern
from farm.corpus.labels import label_key, listing
from farm.errors import InputError

AUDIO = frozenset(
    f".{name}"
    for name in "wav flac ogg oga opus mp3 sph nist m4a aac amr 3gp wma aif aiff au caf w64".split()  # noqa: SIM905
)


def walk(sources: Iterable[Path], findings: Findings) -> list[Path]:
    """Every file that is not hidden, in a fixed order. A linked folder is entered once."""
    files, entered, illegible = [], set(), []
    for source in sources:
        if not source.is_dir():
            files.append(source.parent.resolve() / source.name)
            continue
        for folder, folders, names in os.walk(source.resolve(), onerror=_raise, followlinks=True):
            if (real := os.path.realpath(folder)) in entered:
                folders.clear()
                continue
            entered.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            for path in (Path(folder, name) for name in sorted(names) if name[0] != "."):
                if (text := os.fsencode(path).decode(errors="replace")) == str(path):
                    files.append(path)
                else:
                    illegible.append(text)
    findings.name("Passed over, since the name is not UTF-8", illegible)
    return list(dict.fromkeys(files))


def with_suffix(files: Iterable[Path], suffixes: Iterable[str]) -> list[Path]:
    wanted = frozenset(suffixes)
    return [path for path in files if path.suffix.lower() in wanted]


def pair_up(
    annotations: Sequence[Path],
    recordings: Sequence[Path],
    findings: Findings,
    links: Mapping[Path, Sequence[str]] | None = None,
) -> dict[Path, Path]:
    """Each annotated recording's annotation: of the same stem, or one that `links` to its name."""
    by_stem: dict[str, list[Path]] = {}
    for recording in recordings:
        by_stem.setdefault(label_key(recording.stem), []).append(recording)
    pairs: dict[Path, Path] = {}
    alone = []
    for annotation in annotations:
        linked = [PurePosixPath(name).stem for name in (links or {}).get(annotation, ())]
        stems = [stem for stem in map(label_key, [annotation.stem, *linked]) if stem in by_stem]
        if not stems:
            alone.append(annotation)
            continue
        ranks = {path: _nearness(annotation, path) for path in by_stem[stems[0]]}
        best = max(ranks.values())
        nearest = [path for path, rank in ranks.items() if rank == best]
        if len(nearest) > 1:
            findings.refuse(
                f"{annotation} could belong to {listing(nearest)}. Put it beside its recording."
            )
        elif pairs.setdefault(nearest[0], annotation) != annotation:
            findings.refuse(
                f"{nearest[0]} has two annotations, {pairs[nearest[0]]} and {annotation}. "
                "Move one out of the folder."
            )
    findings.name("Annotations without a recording", alone)
    return pairs


def path_fields(
    recordings: Sequence[Path], pattern: str | None, findings: Findings
) -> dict[Path, dict[str, str]]:
    """What `--pattern` reads from each path that it fits."""
    if pattern is None:
        return {path: {} for path in recordings}
    reader = Pattern(pattern, "--pattern")
    if reserved := sorted({"path", "start", "end"}.intersection(reader.fields)):
        raise InputError(f"--pattern cannot set {listing(reserved)}. Give the field another name.")
    names_suffix = pattern.endswith(".*") or PurePosixPath(pattern).suffix.lower() in AUDIO
    matches = {
        path: reader.match((path if names_suffix else path.with_suffix("")).as_posix())
        for path in recordings
    }
    unfit = [path for path, fields in matches.items() if fields is None]
    findings.name(f"Recordings that do not fit {pattern}", unfit)
    return {path: fields for path, fields in matches.items() if fields is not None}


def read_tree(files: Sequence[Path], pattern: str | None, findings: Findings) -> pd.DataFrame:
    found = path_fields(with_suffix(files, AUDIO), pattern, findings)
    return pd.DataFrame([{"path": str(path), **fields} for path, fields in found.items()])


def _nearness(annotation: Path, recording: Path) -> tuple[bool, int, bool]:
    """Beside it, else under the most folders of the same names; a WAV before its copies."""
    folders = [set(map(label_key, path.parent.parts)) for path in (annotation, recording)]
    is_wav = recording.suffix.lower() == ".wav"
    return annotation.parent == recording.parent, len(folders[0] & folders[1]), is_wav


def _raise(error: OSError) -> None:
    raise error
