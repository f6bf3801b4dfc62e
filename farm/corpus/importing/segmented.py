"""The manifest that `farm corpus segment` leaves beside its TextGrids."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from farm.corpus.findings import Findings
from farm.corpus.importing.listed import with_files
from farm.corpus.labels import label_key, label_keys
from farm.corpus.manifest import ROW_COLUMNS
from farm.corpus.tables import read_table
from farm.output import CONTENTS


class Segmented:
    """It knows where the recordings are, and what the user has already said of each speaker."""

    def __init__(self, files: Sequence[Path], grids: Sequence[Path], findings: Findings) -> None:
        above = {folder for grid in grids for folder in grid.parents}
        paths = [path for path in files if path.name == "manifest.csv" and path.parent in above]
        others = [path for path in paths if not (path.parent / CONTENTS).exists()]
        findings.name("Read only for where the recordings are, and for speakers' columns", others)
        tables = [with_files(read_table(path, ["path", "speaker"]), path.parent) for path in paths]
        self._rows = pd.concat(tables).fillna("") if tables else None

    def recordings_beyond(self, known: Sequence[Path]) -> list[Path]:
        """Its recordings, but for those that the user's own folders hold under the same name."""
        names = {label_key(path.name) for path in known}
        paths = [] if self._rows is None else map(Path, self._rows["path"].unique())
        beyond = [path for path in paths if label_key(path.name) not in names and path.is_file()]
        return [path.parent.resolve() / path.name for path in beyond]

    def described(self, rows: pd.DataFrame) -> pd.DataFrame:
        """With the columns that are the same in all of a speaker's rows."""
        if self._rows is None or "speaker" not in rows:
            return rows
        columns = self._rows.drop(columns=[*ROW_COLUMNS, "channel", *rows], errors="ignore")
        by_speaker = columns.groupby(label_keys(self._rows["speaker"]).to_numpy())
        people = by_speaker.first().loc[:, by_speaker.nunique().max() == 1]
        keys = label_keys(rows["speaker"].fillna(""))
        return rows.assign(**{name: keys.map(people[name]) for name in people})
