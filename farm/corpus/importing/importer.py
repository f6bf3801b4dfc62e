"""From a corpus's own files to a manifest."""

import os
from codecs import BOM_UTF8
from pathlib import Path

import numpy as np
import pandas as pd

from farm.corpus.findings import Findings
from farm.corpus.importing import classes
from farm.corpus.importing.patterns import Pattern
from farm.corpus.importing.request import Request
from farm.corpus.importing.sources import read_sources
from farm.corpus.importing.speakers import compose_ids, id_fields, join_sheet, speakers_from_files
from farm.corpus.labels import counted, label_key, label_keys, listing, relabel
from farm.corpus.limits import MOST_ROWS
from farm.corpus.manifest import check_speakers, seconds, tidy_labels
from farm.corpus.tables import column_key, read_table
from farm.errors import InputError
from farm.tables import csv_text, write_csv

_FIRST_COLUMNS = ["path", "speaker", "dialect", "word", "start", "end", "site", "gender"]

PROBLEMS_SHOWN = 10


def import_corpus(request: Request) -> tuple[pd.DataFrame, list[str]]:
    """Write `request.out`. Returns its rows, and notices on all that was left out."""
    findings = Findings()
    rows, layout = read_sources(request, findings)
    _stop_if_needed(rows, findings)
    if len(rows) > MOST_ROWS:
        raise InputError(f"The corpus is over the limit of {MOST_ROWS:,} rows. Import a part.")
    rows = _with_times(rows)
    rows = _with_speakers(rows, request, layout, findings)
    rows = _labelled(rows, request, findings)
    _stop_if_needed(rows, findings)
    rows = tidy_labels(_with_words(rows, request, layout, findings), findings)
    if layout == "commonvoice":  # its ids are accounts, whose owners may change their answer
        torn = rows.groupby("speaker")["dialect"].transform("nunique") > 1
        findings.name("Left out for giving two accents", sorted(rows["speaker"][torn].unique()))
        rows = rows[~torn]
    check_speakers(rows.set_index("path"), findings)
    if request.min_speakers:
        rows = classes.without_small_classes(rows, request.min_speakers, findings)
    if request.max_per_speaker:
        rows = classes.capped(rows, request.max_per_speaker, findings)
    _stop_if_needed(rows, findings)
    missing = [path for path in rows["path"].unique().tolist() if not Path(path).is_file()]
    findings.name("Recordings that are in the manifest but were not found", missing, most=10)
    return _write(rows, request), findings.notices


def _stop_if_needed(rows: pd.DataFrame, findings: Findings) -> None:
    if findings.problems:
        lines = [f"Nothing was written, for {counted(len(findings.problems), 'problem')}:"]
        lines += [f"- {problem.text}" for problem in findings.problems[:PROBLEMS_SHOWN]]
        if (more := len(findings.problems) - PROBLEMS_SHOWN) > 0:
            lines.append(f"- and {more:,} more")
        raise InputError("\n".join(lines))
    if rows.empty:
        reasons = findings.notices or ["No recordings were found."]
        raise InputError("\n- ".join(["Nothing is left to import:", *reasons]))


def _with_times(rows: pd.DataFrame) -> pd.DataFrame:
    """Times as numbers, NaN where none is given, and all else as text."""
    rows = rows.reindex(columns=rows.columns.union(["start", "end"], sort=False))
    for name in rows:
        is_time = name in ("start", "end")
        if is_time and rows[name].dtype.kind == "f":
            continue
        rows[name] = cells = rows[name].fillna("").astype("str")
        if is_time:
            rows[name] = seconds(cells, np.nan)
            if len(bad := rows.index[rows[name].isna() & (cells != "")]):
                raise InputError(
                    f"The {name} {cells[bad[0]]!r} of {rows['path'][bad[0]]} is not clearly a "
                    "number of seconds. Write it as 1234.5 or 1234,5."
                )
    return rows


def _with_speakers(
    rows: pd.DataFrame, request: Request, layout: str, findings: Findings
) -> pd.DataFrame:
    sheet = None
    if request.speakers:
        sheet = read_table(request.speakers, ["speaker"], request.columns, all_mapped=False)
        taken = [column_key(k) for k, v in request.columns.items() if column_key(v) not in sheet]
        sheet = sheet.drop(columns=[name for name in taken if name != "speaker"], errors="ignore")
    present = [*rows, *([] if sheet is None else sheet)]
    if unknown := [n for n in request.columns.values() if n and column_key(n) not in present]:
        raise InputError(
            f"--column: there is no column {listing(unknown)}, only {listing(present, 30)}."
        )
    if "speaker" not in rows:
        if sheet is None and layout == "table":
            raise InputError("The table has no column speaker. Name it with --column speaker=NAME.")
        rows = rows.assign(speaker=speakers_from_files(rows, sheet))
        if sheet is None and "speaker" in (id_fields(request.speaker_id) or ["speaker"]):
            findings.notices.append(
                "Speakers are named after their files. If anyone has several, put {speaker} in "
                "--pattern, or folds cannot keep that person apart."
            )
    rows = rows.drop(columns="participant", errors="ignore") if layout == "annotations" else rows
    if sheet is not None and request.speakers:
        given = rows
        rows, known = join_sheet(rows, sheet, request.speakers, request.speaker_id, findings)
        if request.tier and "speaker" in Pattern(request.tier, "--tier", is_path=False).fields:
            rows, given = rows[known], given[known]  # the rest are others, such as the interviewer
        if not request.speaker_id and layout in ("annotations", "tree"):
            # The sheet would hide that the folders hold two people of one id.
            check_speakers(tidy_labels(given, Findings()).set_index("path"), findings)
    if request.speaker_id:
        rows = rows.assign(speaker=compose_ids(rows, request.speaker_id))
    return rows


def _labelled(rows: pd.DataFrame, request: Request, findings: Findings) -> pd.DataFrame:
    if "dialect" not in rows:
        raise InputError(
            "Nothing gives the dialects. Pass --speakers with a table of speaker and dialect, put "
            f"{{dialect}} in --pattern, or pass --column dialect=NAME for one of: "
            f"{listing(list(rows), 30)}."
        )
    if request.label_map:
        rows = rows.assign(dialect=classes.map_labels(rows["dialect"], request.label_map, findings))
    for name in ("dialect", "speaker", "path"):
        blank = label_keys(rows[name]) == "" if name != "path" else rows[name] == ""
        if blank.any():
            findings.notices.append(f"{counted(blank.sum(), 'row')} left out: no {name} is given.")
            rows = rows[~blank]
    if request.ignore:
        ignored = pd.Series(False, index=rows.index)
        for name in rows.columns.intersection(["label", "word"]):
            ignored |= label_keys(rows[name]).isin([label_key(label) for label in request.ignore])
        findings.notices.append(f"{counted(ignored.sum(), 'row')} left out by --ignore.")
        rows = rows[~ignored]
    return rows


def _with_words(
    rows: pd.DataFrame, request: Request, layout: str, findings: Findings
) -> pd.DataFrame:
    kind = request.labels_are
    if kind is None and layout == "annotations" and "word" not in rows:
        kind = classes.kind_of_labels(rows)
        findings.notices.append(f"The labels were read as {kind}; --as overrules that.")
    if kind == "words" and "word" not in rows:
        if "label" not in rows:
            raise InputError("--as words needs labels. In a folder tree, put {word} in --pattern.")
        if (blank := rows["label"] == "").any():
            findings.notices.append(f"{counted(blank.sum(), 'row')} left out: no word is given.")
        rows = rows.assign(word=rows["label"])[~blank]
    elif kind == "speech" or "word" not in rows:
        rows = rows.assign(word="")
    return rows if layout == "table" else rows.drop(columns="label", errors="ignore")


def _write(rows: pd.DataFrame, request: Request) -> pd.DataFrame:
    out = request.out
    folder = out.parent.resolve()
    paths = {path: os.path.relpath(path, folder) for path in rows["path"].unique().tolist()}
    rows = rows.assign(path=relabel(rows["path"], paths))
    rows = rows.sort_values(["speaker", "path", "start"], ignore_index=True)
    filled = [name for name in rows if (rows[name].notna() & (rows[name] != "")).any()]
    rows = rows[list(dict.fromkeys(name for name in [*_FIRST_COLUMNS, *filled] if name in filled))]
    if out.exists():
        inputs = [*request.sources, request.speakers, request.regions, *request.label_map]
        if any(os.path.exists(path) and out.samefile(path) for path in inputs if path):  # noqa: PTH110
            raise InputError(f"--out {out} is an input, and inputs are never changed.")
        same = out.read_bytes().removeprefix(BOM_UTF8) == csv_text(rows).encode()
        if not (same or request.overwrite):
            raise InputError(f"{out} exists. Choose another --out, or pass --overwrite.")
    write_csv(out, rows)
    return rows
