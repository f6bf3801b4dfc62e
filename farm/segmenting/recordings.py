"""The recordings to segment: whose they are, and what was heard in them."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from farm.corpus.checksums import checksum
from farm.corpus.decoding import BadAudio, open_recording
from farm.corpus.findings import Findings, problem_lines, unsettled
from farm.corpus.importing.folders import read_tree, recordings_among, walk
from farm.corpus.importing.request import Request
from farm.corpus.importing.speakers import with_speakers
from farm.corpus.labels import counted, label_key, listing
from farm.corpus.manifest import check_speakers, tidy_labels
from farm.errors import InputError
from farm.files import digest
from farm.runtime.store import Arrays, Store, encode
from farm.segmenting import listening
from farm.segmenting.listening import Heard


@dataclass(frozen=True)
class Source:
    """A recording, in a form that is cheap to send to a worker."""

    path: Path
    channel: int  # from 1, or 0 for all
    store: Store
    columns: Mapping[str, str]  # `speaker`, and whatever else the user has told of it
    grid: str = ""  # the name of its TextGrid, within the output folder

    @property
    def speaker(self) -> str:
        return self.columns["speaker"]

    def heard(self) -> Heard:
        """Raises `BadAudio`."""
        listen = partial(listening.listen, str(self.path), self.channel)
        return Heard(**self.cached("listen", lambda: vars(listen())))

    def cached(self, name: object, work: Callable[[], Arrays]) -> Arrays:
        """The work's result, done once for this audio: an interrupted run goes on from here."""
        key = digest(name, listening.VERSION, checksum(str(self.path)), self.channel)
        if (arrays := self.store.load(key)) is None:
            arrays = work()
            self.store.save({key: encode(arrays)})
        return arrays


def find_sources(
    request: Request, channel: int, store: Store, samples: Sequence[Path], findings: Findings
) -> list[Source]:
    """The recordings of `request.sources`, but for the interviewers' `samples`."""
    if missing := [path for path in (*request.sources, *samples) if not path.exists()]:
        raise InputError(f"There is no file or folder {listing(missing)}.")
    unwanted = {sample.resolve() for sample in samples}
    files = [path for path in walk(request.sources, findings) if path.resolve() not in unwanted]
    rows = read_tree(recordings_among(files), request.pattern, findings)
    found = set(rows.get("path", ()))
    for path in request.sources:  # what was named must be audio; a folder may hold anything
        named = path.parent.resolve() / path.name
        if path.is_file() and named in files and str(named) not in found:
            note_fault(named, fault_of(named), findings)
    if rows.empty:
        reasons = [*(problem.text for problem in findings.problems), *findings.notices]
        raise InputError("\n- ".join([f"No recordings in {listing(request.sources)}.", *reasons]))
    paths = [Path(path) for path in rows["path"]]
    grids = dict(zip(rows["path"], _grid_names(paths), strict=True))
    if "speaker" not in rows and (alike := [grid for grid in grids.values() if "/" in grid]):
        raise InputError(
            f"Recordings in different folders have the same name, such as {Path(alike[0]).stem}, "
            "so names cannot tell who speaks. Say where the path does, as in --pattern "
            "'{speaker}/*'."
        )
    rows = tidy_labels(with_speakers(rows, request, "tree", findings).fillna(""), findings)
    check_speakers(rows.set_index("path"), findings)
    rows = rows.drop(columns=["word", "channel"], errors="ignore").set_index("path")
    return [
        Source(Path(path), channel, store, columns, grids[path])
        for path, columns in rows.to_dict("index").items()
    ]


def fault_of(path: Path) -> str:
    """What is wrong with the file, as far as opening it shows."""
    try:
        with open_recording(str(path)):
            return ""
    except BadAudio as fault:
        return str(fault)


def note_fault(path: Path, fault: str, findings: Findings) -> None:
    if fault:
        findings.refuse(f"{path}: {fault}.", skippable=True)


def stop_if_needed(findings: Findings, skip_bad: bool) -> None:
    problems = unsettled(findings.problems, skip_bad)
    if problems:
        lines = [f"Nothing was written, for {counted(len(problems), 'problem')}:"]
        lines += problem_lines(problems, 20)
        if any(problem.skippable for problem in problems):
            lines.append("Mend or remove the bad recordings, or pass --skip-bad to leave them out.")
        raise InputError("\n".join(lines))


def _grid_names(paths: Sequence[Path]) -> list[str]:
    """A recording's own name; where names repeat, under its folders too."""
    repeats = Counter(label_key(path.stem) for path in paths)
    top = os.path.commonpath([path.parent for path in paths])
    names: dict[str, tuple[str, Path]] = {}
    for path in paths:
        folders = path.parent.relative_to(top).parts if repeats[label_key(path.stem)] > 1 else ()
        name = str(PurePosixPath(*folders, f"{path.stem}.TextGrid"))
        if (other := names.setdefault(label_key(name), (name, path))[1]) != path:
            raise InputError(
                f"{other} and {path} would get the same TextGrid. If one is a copy, choose the "
                f"other with --pattern, as in '{{speaker}}{other.suffix}'; else rename one."
            )
    return [name for name, _ in names.values()]
