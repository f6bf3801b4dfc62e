"""The files under a corpus's folders, and which belong together."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

import pandas as pd

from farm.corpus.annotations import ANNOTATION_SUFFIXES
from farm.corpus.decoding import holds_audio
from farm.corpus.findings import Findings
from farm.corpus.importing.notices import legible
from farm.corpus.importing.patterns import Pattern
from farm.corpus.labels import label_key, listing
from farm.corpus.tables import TABLE_SUFFIXES
from farm.errors import InputError

# A file with one of these names is a recording even if it is damaged, so that the checks say so.
AUDIO = frozenset(
    f".{name}"
    for name in "wav flac ogg oga opus mp3 sph nist m4a aac amr 3gp wma aif aiff au caf w64".split()  # noqa: SIM905
)
_NOT_AUDIO = frozenset({*ANNOTATION_SUFFIXES, *TABLE_SUFFIXES, ".ord"})


def walk(sources: Iterable[Path], findings: Findings) -> list[Path]:
    """Every file that is not hidden, in a fixed order. A linked folder is entered once."""
    files, entered, illegible, hidden, repeated = [], set(), [], [], []
    for source in sources:
        if not source.is_dir():
            files.append(source.parent.resolve() / source.name)
            continue
        for folder, folders, names in os.walk(source.resolve(), onerror=_raise, followlinks=True):
            if (real := os.path.realpath(folder)) in entered:
                folders.clear()
                repeated += [Path(folder)] * (real != folder)
                continue
            entered.add(real)
            names = [name for name in names if not name.startswith(".farm-")]  # our own lists
            hidden += [Path(legible(Path(folder, n))) for n in folders + names if _is_hidden(n)]
            folders[:] = sorted(name for name in folders if not _is_hidden(name))
            for path in (Path(folder, name) for name in sorted(names) if not _is_hidden(name)):
                if (text := legible(path)) == str(path):
                    files.append(path)
                else:
                    illegible.append(Path(text))
    findings.name("Passed over, since the name is not UTF-8", illegible)
    findings.name("Passed over as hidden", sorted(hidden))
    findings.name("Passed over as links to a folder that is read already", repeated)
    return list(dict.fromkeys(files))


def recordings_among(files: Iterable[Path]) -> list[Path]:
    """Sound files, and videos with sound, whatever they are called."""
    return [
        path
        for path in files
        if (suffix := path.suffix.lower()) in AUDIO
        or (suffix not in _NOT_AUDIO and path.is_file() and holds_audio(path))
    ]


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
        names = (links or {}).get(annotation, ())
        linked = [PurePosixPath(name).stem for name in names]
        stems = [stem for stem in map(label_key, [annotation.stem, *linked]) if stem in by_stem]
        if not stems:
            alone.append(annotation)
            continue
        # Of the linked recordings, a sound file is more exact than a video.
        stem = stems[0]
        if stem != label_key(annotation.stem):
            stem = min(stems, key=lambda stem: not with_suffix(by_stem[stem], AUDIO))
        ranks = {path: _nearness(annotation, path, names) for path in by_stem[stem]}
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
    suffixes = {".*", *AUDIO, *(path.suffix.lower() for path in recordings if path.suffix)}
    names_suffix = pattern.lower().endswith(tuple(suffixes))
    matches = {
        path: reader.match((path if names_suffix else path.with_suffix("")).as_posix())
        for path in recordings
    }
    unfit = [path for path, fields in matches.items() if fields is None]
    findings.name(f"Recordings that do not fit {pattern}", unfit)
    return {path: fields for path, fields in matches.items() if fields is not None}


def read_tree(recordings: Sequence[Path], pattern: str | None, findings: Findings) -> pd.DataFrame:
    found = path_fields(recordings, pattern, findings)
    sounds = {path.with_suffix("") for path in with_suffix(found, AUDIO)}
    videos = [p for p in found if p.suffix.lower() not in AUDIO and p.with_suffix("") in sounds]
    findings.name("Passed over for the sound file of the same name beside it", videos)
    for path in videos:
        del found[path]
    return pd.DataFrame([{"path": str(path), **fields} for path, fields in found.items()])


def _nearness(annotation: Path, recording: Path, linked: Sequence[str]) -> tuple[int, ...]:
    """Beside it, else under the most folders of the same names; then linked, a WAV, no video."""
    folders = [set(map(label_key, path.parent.parts)) for path in (annotation, recording)]
    suffix = recording.suffix.lower()
    return (
        annotation.parent == recording.parent,
        len(folders[0] & folders[1]),
        label_key(recording.name) in map(label_key, linked),
        suffix == ".wav",
        suffix in AUDIO,
    )


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def _raise(error: OSError) -> None:
    raise error
