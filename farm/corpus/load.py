"""From a manifest, or bare audio files, to a checked `Corpus`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from farm.corpus.bandwidth import shared_band
from farm.corpus.checks import sound_rows
from farm.corpus.copies.speakers import SHARED, check_sharing
from farm.corpus.corpus import Corpus
from farm.corpus.findings import Findings, Problem, problem_lines, unsettled
from farm.corpus.labels import counted, listing, match_labels
from farm.corpus.manifest import (
    check_speakers,
    speaker_columns,
    speaker_table,
    tidy_rows,
    usable_rows,
    with_channels,
)
from farm.corpus.tables import column_key, read_frame, read_table, table_notices
from farm.errors import InputError
from farm.sampling import RATE

Needs = Literal["dialect", "speaker", "path"]

_REQUIRED = {
    "dialect": ["path", "speaker", "dialect"],
    "speaker": ["path", "speaker"],
    "path": ["path"],
}
_MOST_PROBLEMS_SHOWN = 40


class _Table(NamedTuple):
    source: str
    folder: Path  # where its paths start
    cells: pd.DataFrame
    numbers: pd.Index  # of all its rows: a DataFrame's empty ones count, but have no cells


def load_corpus(
    manifest: str | Path | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    dialects: Sequence[str] | None = None,
    channel: int | None = None,
    skip_bad: bool = False,
    needs: Needs = "dialect",
    labelled: bool = True,
) -> Corpus:
    """Read and check a manifest and its audio. Raises `InputError` with every problem found.

    A DataFrame's paths start from the working directory. `columns` maps our column names to the
    manifest's. `channel` counts from 1, and holds for rows that name none; without it, channels
    are averaged.

    With `needs="speaker"`, a dialect may be blank, and any number of classes will do. With
    `needs="path"`, a row without a speaker is given its path as one, too.

    With `labelled=False`, for prediction, only `path` is needed, no word is too long, silent rows
    go to `left_out` without stopping the rest, and nothing is cached.
    """
    corpus, problems = examine_corpus(
        manifest,
        columns=columns,
        dialects=dialects,
        channel=channel,
        needs=needs,
        labelled=labelled,
    )
    stop_on_problems(corpus.source, problems, skip_bad)
    if problems:
        passed = f"--skip-bad passed over {counted(len(problems), 'problem')}, first this: "
        return replace(corpus, notices=(*corpus.notices, passed + problems[0].text))
    return corpus


def load_files(
    paths: Iterable[str | Path], *, channel: int | None = None, skip_bad: bool = False
) -> Corpus:
    """Whole audio files, for prediction. Each is its own speaker; `row` counts them from 1."""
    cells = pd.DataFrame({"path": [str(path) for path in paths]}, dtype="str")
    cells.index += 1
    table = _Table("the audio files", Path(), cells, cells.index)
    corpus, problems = _examine(table, None, channel, "path", predicting=True)
    stop_on_problems(corpus.source, problems, skip_bad)
    return corpus


def examine_corpus(
    manifest: str | Path | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    dialects: Sequence[str] | None = None,
    channel: int | None = None,
    needs: Needs | None = "dialect",
    labelled: bool = True,
) -> tuple[Corpus, list[Problem]]:
    """What is sound in a corpus, and its problems. For experiments, use `load_corpus`.

    With `needs=None`, dialects are needed if the table has that column.
    """
    needs = needs if labelled else "path"
    table = _read(manifest, _REQUIRED[needs or "speaker"], columns)
    needs = needs or ("dialect" if "dialect" in table.cells else "speaker")
    ignored = {column_key(ours) for ours, name in (columns or {}).items() if not name.strip()}
    link = SHARED not in ignored
    return _examine(table, dialects, channel, needs, predicting=not labelled, link=link)


def stop_on_problems(source: str, problems: Sequence[Problem], skip_bad: bool) -> None:
    open_problems = unsettled(problems, skip_bad)
    if not open_problems:
        return
    open_problems.sort(key=lambda problem: problem.skippable)
    lines = [f"{counted(len(open_problems), 'problem')} in {source}:"]
    lines += problem_lines(open_problems, _MOST_PROBLEMS_SHOWN)
    if len(open_problems) > _MOST_PROBLEMS_SHOWN:
        lines[-1] += ", which `farm corpus check` lists."
    raise InputError("\n".join([*lines, way_out(open_problems)]))


def way_out(problems: Sequence[Problem]) -> str:
    lasting = sum(not problem.skippable for problem in problems)
    if not lasting:
        return "Correct the input, or pass --skip-bad to go on without those rows."
    return f"Correct the input: --skip-bad cannot settle {counted(lasting, 'problem')} here."


def _read(
    manifest: str | Path | pd.DataFrame, required: list[str], columns: Mapping[str, str] | None
) -> _Table:
    if isinstance(manifest, pd.DataFrame):
        cells = read_frame(manifest, required, columns)
        return _Table("the DataFrame", Path(), cells, pd.RangeIndex(1, len(manifest) + 1))
    path = Path(manifest).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a manifest; `farm corpus import` writes one.")
    cells = read_table(path, required, columns)
    return _Table(str(manifest), path.parent, cells, cells.index)


def _examine(
    table: _Table,
    dialects: Sequence[str] | None,
    channel: int | None,
    needs: Needs,
    *,
    predicting: bool,
    link: bool = True,
) -> tuple[Corpus, list[Problem]]:
    if channel is not None and channel < 1:
        raise InputError(f"--channel counts from 1 (the left side), so it cannot be {channel}.")
    findings = Findings(notices=table_notices(table.cells))
    rows = tidy_rows(table.cells, findings)
    if needs == "path":
        named = rows.get("speaker", rows["path"])
        rows = rows.assign(speaker=named.mask(named == "", rows["path"]))
    if predicting or "dialect" not in rows:
        rows = rows.assign(dialect="")
    if needs == "dialect":
        rows = findings.drop(rows, rows["dialect"] == "", "no dialect is given")
    if not predicting:
        check_speakers(rows, findings)
        if needs != "dialect":
            given = rows["dialect"].replace("", None).groupby(rows["speaker"]).transform("first")
            rows = rows.assign(dialect=given.fillna("").astype("str"))
        if dialects:
            chosen = match_labels(dialects, rows["dialect"].unique(), "--dialects")
            rows = rows[rows["dialect"].isin(chosen)]
    speakers = speaker_table(rows[rows["speaker"] != ""], findings)
    rows = usable_rows(rows, table.cells, findings)
    rows = with_channels(rows, channel or 0, findings)
    rows = sound_rows(rows, table.folder, findings, predicting=predicting)
    speakers = speakers.drop(columns=SHARED, errors="ignore")
    if not predicting and "speaker" in table.cells:
        links = check_sharing(rows, findings, link=link)
        if len(links):
            speakers[SHARED] = links.reindex(speakers.index, fill_value="")
    if needs == "dialect":
        _check_classes(speakers, rows, findings)
    elif rows.empty and not predicting:
        findings.refuse("No usable audio is left.")

    for name in speakers.columns.intersection([*speaker_columns(rows), "gender"]):
        rows[name] = rows["speaker"].map(speakers[name]).astype("str")
    rows = rows.assign(
        gender=rows.get("gender", ""), piece=0.0, table_row=table.numbers.get_indexer(rows.index)
    )
    rows = rows.rename_axis("row").reset_index()
    rows = rows.sort_values(["speaker", "word", "id"], ignore_index=True)
    band = shared_band(rows)
    if not predicting and band < RATE / 2:
        findings.notices.append(
            f"Only the band below {band:g} Hz, which all recordings share, is analysed."
        )
    corpus = Corpus(
        source=table.source,
        utterances=rows,
        speakers=speakers,
        band=band,
        left_out=findings.left_out(),
        notices=tuple(findings.notices),
        synthetic="synthetic" in table.cells,
        table_rows=len(table.numbers),
    )
    return corpus, findings.problems


def _check_classes(speakers: pd.DataFrame, rows: pd.DataFrame, findings: Findings) -> None:
    named = sorted(speakers["dialect"].unique())
    if len(named) < 2:
        findings.refuse(
            f"Two dialects are needed, but there is {'only ' + named[0] if named else 'none'}. "
            "`--column dialect=NAME` takes the labels from another column."
        )
    elif emptied := sorted(set(named) - set(rows["dialect"].unique())):
        findings.refuse(
            f"No usable audio is left for {listing(emptied)}. --dialects chooses other classes."
        )
