"""From a corpus's own files to a manifest."""

import os
from codecs import BOM_UTF8
from pathlib import Path

import numpy as np
import pandas as pd

from farm.corpus.findings import Findings, problem_lines
from farm.corpus.importing import classes
from farm.corpus.importing.notices import ImportFindings
from farm.corpus.importing.request import Request
from farm.corpus.importing.sources import Sources, read_sources
from farm.corpus.importing.speakers import with_speakers
from farm.corpus.labels import counted, label_key, label_keys, listing, relabel
from farm.corpus.limits import MOST_ROWS
from farm.corpus.manifest import check_speakers, tidy_labels
from farm.corpus.tables import seconds
from farm.errors import InputError
from farm.output import CONTENTS
from farm.tables import csv_text, write_csv

_FIRST_COLUMNS = ["path", "speaker", "dialect", "word", "start", "end", "site", "gender"]
_NO_CLASSES = ("path", "start", "end", "channel", "_annotation")

PROBLEMS_SHOWN = 10


def import_corpus(request: Request) -> tuple[pd.DataFrame, list[str]]:
    """Write `request.out`. Returns its rows, and notices on all that was left out."""
    findings = ImportFindings()
    sources = read_sources(request, findings)
    rows, layout = sources.rows, sources.layout
    if rows.empty:
        _name_passed_over(sources, rows, request, findings)
    _stop_if_needed(rows, findings)
    if len(rows) > MOST_ROWS:
        raise InputError(f"The corpus is over the limit of {MOST_ROWS:,} rows. Import a part.")
    rows = _with_times(rows)
    rows = with_speakers(rows, request, layout, findings)
    rows = _labelled(rows, request, findings)
    _stop_if_needed(rows, findings)
    rows = tidy_labels(_with_words(rows, request, layout, findings), findings)
    if layout == "commonvoice" and "dialect" in rows:  # account holders may change their answer
        torn = rows.groupby("speaker")["dialect"].transform("nunique") > 1
        findings.name("Left out for giving two accents", sorted(rows["speaker"][torn].unique()))
        rows = rows[~torn]
    check_speakers(rows.set_index("path"), findings)
    if request.min_speakers:
        rows = classes.without_small_classes(rows, request.min_speakers, findings)
    if request.max_per_speaker:
        rows = classes.capped(rows, request.max_per_speaker, findings)
    _stop_if_needed(rows, findings)
    _name_passed_over(sources, rows, request, findings)
    missing = [path for path in rows["path"].unique().tolist() if not Path(path).is_file()]
    findings.name("Recordings that are in the manifest but were not found", missing, most=10)
    rows = _write(rows.drop(columns="_annotation", errors="ignore"), request)
    findings.write_full_list(request.out)
    return rows, findings.notices


def _name_passed_over(
    sources: Sources, rows: pd.DataFrame, request: Request, findings: ImportFindings
) -> None:
    """Every file that gave no row, unless a notice has named it already."""
    if not sources.files:
        return
    columns = rows.columns.intersection(["path", "_annotation"])
    used = {Path(path) for name in columns for path in rows[name].unique()}
    tables = [request.speakers, request.regions, request.out, *map(Path, request.label_map)]
    used |= {path.absolute().parent.resolve() / path.name for path in tables if path}
    # What `farm corpus segment` leaves beside its TextGrids
    manifests = (path for path in sources.files if path.name == "manifest.csv")
    ours = [path.parent for path in manifests if (path.parent / CONTENTS).exists()]
    used |= {folder / name for folder in ours for name in ("manifest.csv", "review.csv")}
    recordings = [path for path in sources.recordings if path not in used]
    findings.name_the_rest("Recordings of which no row is left", recordings)
    findings.name_the_rest("Other files passed over", [p for p in sources.files if p not in used])


def _stop_if_needed(rows: pd.DataFrame, findings: Findings) -> None:
    if findings.problems:
        lines = [f"Nothing was written, for {counted(len(findings.problems), 'problem')}:"]
        lines += problem_lines(findings.problems, PROBLEMS_SHOWN)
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


def _labelled(rows: pd.DataFrame, request: Request, findings: Findings) -> pd.DataFrame:
    kept = pd.Series(False, index=rows.index)
    if "dialect" not in rows:
        ways = (
            "pass --speakers with a table of speaker and dialect, put {dialect} in --pattern, or "
            "pass --column dialect=NAME for one of: "
            f"{listing([name for name in rows if name not in _NO_CLASSES], 30)}."
        )
        if request.label_map or request.min_speakers:
            option = "--label-map" if request.label_map else "--min-speakers"
            raise InputError(f"{option} needs dialects, and nothing gives them. To do so, {ways}")
        findings.notices.append(
            "Nothing gives the dialects. `farm distances` and `farm locate` need none. For the "
            f"other experiments, {ways}"
        )
    elif "latitude" in rows:  # maps have use for a speaker with a place and no dialect
        kept = (rows["latitude"] != "") & (label_keys(rows["dialect"]) == "")
        placed = sorted(rows["speaker"][kept].unique())
        findings.name("Speakers with a place but no dialect, who serve for maps only", placed, 20)
    if request.label_map:
        rows = rows.assign(dialect=classes.map_labels(rows["dialect"], request.label_map, findings))
    for name in filter(rows.__contains__, ("dialect", "speaker", "path")):
        blank = label_keys(rows[name]) == "" if name != "path" else rows[name] == ""
        blank &= ~kept if name == "dialect" else True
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
