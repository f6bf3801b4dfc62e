"""Corpora that a table lists: Common Voice, or a manifest whose classes are to be changed."""

from pathlib import Path

import pandas as pd

from farm.corpus.importing.request import Request
from farm.corpus.labels import relabel
from farm.corpus.paths import FileFinder
from farm.corpus.tables import read_table
from farm.errors import InputError

_NOT_ABOUT_SPEAKERS = ["sentence_id", "sentence_domain", "up_votes", "down_votes", "segment"]


def read_listed(source: Path, request: Request) -> pd.DataFrame:
    path = source / "validated.tsv" if source.is_dir() else source
    rows = read_table(path, ["path"], request.columns, all_mapped=False)
    folder = path.parent.resolve()
    if request.format == "commonvoice" and "client_id" not in rows:
        raise InputError(f"{path} has no column client_id, so it is no Common Voice table.")
    if "client_id" in rows:
        rows = _common_voice(rows)
        first = rows["path"].iloc[0]
        if "/" not in first and not (folder / first).is_file():
            folder /= "clips"
    finder = FileFinder(folder)
    files = {
        name: finder.find(name) or str(folder / name.replace("\\", "/"))
        for name in rows["path"].unique().tolist()
        if name
    }
    return rows.assign(path=relabel(rows["path"], files)).reset_index(drop=True)


def _common_voice(rows: pd.DataFrame) -> pd.DataFrame:
    theirs = {"speaker": ["client_id"], "dialect": ["accents", "accent"], "label": ["sentence"]}
    for ours, names in theirs.items():
        if ours not in rows and (present := [name for name in names if name in rows]):
            rows = rows.assign(**{ours: rows[present[0]]})
    bare = (rows["path"] != "") & ~rows["path"].str.contains(".", regex=False)  # early releases
    rows = rows.assign(path=rows["path"].mask(bare, rows["path"] + ".mp3"))
    return rows.drop(columns=["sentence", *_NOT_ABOUT_SPEAKERS], errors="ignore")
