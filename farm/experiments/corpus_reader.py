"""A study's table, read and checked when it is first needed, and only as strictly as needed."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, get_args

import pandas as pd

from farm.corpus.corpus import Corpus
from farm.corpus.load import Needs, load_corpus
from farm.corpus.tables import read_frame, read_table
from farm.errors import InputError
from farm.files import using_home

Table: TypeAlias = Corpus | pd.DataFrame | str | PathLike[str]


class CorpusReader:
    """The keywords are those of `load_corpus`. `home` keeps what is known of the audio."""

    def __init__(
        self,
        table: Table,
        home: Path,
        *,
        dialects: Sequence[str] | None,
        channel: int | None,
        columns: Mapping[str, str] | None,
        skip_bad: bool,
    ) -> None:
        if not isinstance(table, Corpus | pd.DataFrame | str | PathLike):
            raise InputError(f"A study needs a DataFrame, a path or a Corpus, not {type(table)}.")
        self.columns = dict(columns or {})
        self.options: dict[str, Any] = {"dialects": dialects, "channel": channel}
        self.options |= {"columns": self.columns, "skip_bad": skip_bad}
        if isinstance(table, Corpus) and any(self.options.values()):
            raise InputError("A Corpus is read already. Give these arguments to `load_corpus`.")
        self.table = table.copy() if isinstance(table, pd.DataFrame) else table
        self._home, self._corpora = home, dict[Needs, Corpus]()
        self.read(self._offered())  # so that bad input is refused here

    def read(self, needs: Needs) -> Corpus:
        """A corpus that was read for a stricter need serves a lesser one too."""
        if isinstance(self.table, Corpus):
            return self.table
        strictest_first = get_args(Needs)
        for serving in strictest_first[: strictest_first.index(needs) + 1]:
            if serving in self._corpora:
                return self._corpora[serving]
        table = self.table if isinstance(self.table, pd.DataFrame) else Path(self.table)
        with using_home(self._home):
            self._corpora[needs] = load_corpus(table, needs=needs, **self.options)
        return self._corpora[needs]

    def recorded_options(self) -> dict[str, Any]:
        """What a later command needs to read the corpus alike, under its options' names."""
        others = {name: value for name, value in self.options.items() if name != "columns"}
        return others | {"column": [*map(list, self.columns.items())]}

    def _offered(self) -> Needs:
        """As much as the table offers, so that its audio is checked only once."""
        if isinstance(self.table, Corpus):
            return "dialect"
        if isinstance(self.table, pd.DataFrame):
            cells = read_frame(self.table, ["path"], self.columns)
        elif (path := Path(self.table).expanduser()).is_file():
            cells = read_table(path, ["path"], self.columns)
        else:
            return "path"
        if "speaker" not in cells:
            return "path"
        labels = set(cells["dialect"].unique()) if "dialect" in cells else {""}
        return "dialect" if len(labels) > 1 and "" not in labels else "speaker"
