"""What a corpus holds, as in the thesis's Tables A.1 and A.2."""

import pandas as pd

from farm.corpus.corpus import Corpus

_MOST_TAKES = 5


def by_dialect(corpus: Corpus) -> pd.DataFrame:
    """With a row for the whole corpus last."""
    rows = corpus.utterances
    tables = [_sizes(rows, ["dialect"]), _sizes(rows.assign(dialect="(all)"), ["dialect"])]
    return pd.concat(tables, ignore_index=True)


def by_site(corpus: Corpus) -> pd.DataFrame:
    return _sizes(corpus.utterances, ["dialect", "site"])


def by_word(corpus: Corpus) -> pd.DataFrame:
    """With each dialect's utterances, the commonest words first."""
    rows = corpus.utterances
    rows = rows.assign(word=rows["word"].replace("", "(continuous speech)"))
    sizes = _sizes(rows, ["word"])
    counts = rows.groupby(["word", "dialect"]).size().unstack(fill_value=0)
    order = sizes["Utterances"].sort_values(ascending=False, kind="stable").index
    return pd.concat([sizes, counts.reset_index(drop=True)], axis=1).iloc[order]


def complete_speakers(corpus: Corpus) -> pd.DataFrame:
    """How many speakers of each dialect said every word at least n times."""
    words = corpus.utterances[corpus.utterances["word"] != ""]
    takes = words.groupby(["dialect", "speaker", "word"]).size().groupby(level=[0, 1])
    fewest = takes.min().where(takes.size() == words["word"].nunique(), 0)
    counts = {f"n = {n}": (fewest >= n).groupby(level=0).sum() for n in range(1, _MOST_TAKES + 1)}
    return pd.DataFrame(counts).rename_axis("Dialect").reset_index()


def _sizes(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    groups = rows.assign(minutes=(rows["end"] - rows["start"]) / 60).groupby(keys)
    sizes = groups.agg(
        Speakers=("speaker", "nunique"), Utterances=("id", "size"), Minutes=("minutes", "sum")
    )
    sizes["Minutes"] = sizes["Minutes"].map("{:.1f}".format)
    return sizes.rename_axis([key.title() for key in keys]).reset_index()
