"""A manifest's labels and times, before any audio is opened."""

import numpy as np
import pandas as pd

from farm.corpus.findings import Findings, first_reason
from farm.corpus.inspection import Facts
from farm.corpus.labels import genders, listing, merge_spellings

ROW_COLUMNS = ("path", "word", "start", "end")  # they never describe a speaker
SPEAKER_ID_ADVICE = (
    "If these are different people, give them different ids, as `farm corpus import "
    "--speaker-id '{{{column}}}-{{speaker}}'` does"
)

_FORMULA_ERROR = r"#(N/A|NV|N/B|DIV/0!|[A-ZÄÖ]+[!?])"
_OUR_COLUMNS = (*Facts._fields, "row", "file", "channel", "piece")


def tidy_rows(table: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """One spelling for each label, and times in seconds: NaN where a cell is no time."""
    rows = table.rename(columns={name: f"manifest_{name}" for name in _OUR_COLUMNS})
    rows = tidy_labels(rows.loc[:, ~rows.columns.duplicated(keep="last")], findings)
    blank = pd.Series("", index=rows.index, dtype="str")
    return rows.assign(
        word=rows.get("word", blank),
        start=seconds(rows.get("start", blank), 0.0),
        end=seconds(rows.get("end", blank), np.inf),
    )


def tidy_labels(rows: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    rows = rows.copy(deep=False)
    for name in ("speaker", "dialect", "word", "site", "fold"):
        if name in rows:
            rows[name], merged = merge_spellings(rows[name])
            if (failed := rows[name].str.fullmatch(_FORMULA_ERROR)).any():
                findings.refuse(
                    f"The {name} of {listing(sorted(set(rows['path'][failed])))} is "
                    f"{rows[name][failed].iloc[0]}, a spreadsheet's error. Correct or clear it."
                )
            if merged:
                pairs = [f"{old!r} as {new!r}" for old, new in merged.items()]
                findings.notices.append(f"Read the {name} {listing(pairs)}.")
    if "gender" in rows:
        known = genders(rows["gender"])
        if other := sorted(set(rows["gender"][known == ""]) - {""}):
            findings.notices.append(f"Gender is f or m; {listing(other)} counts as not given.")
        rows["gender"] = known
    return rows


def seconds(cells: pd.Series, blank: float) -> pd.Series:
    """Numbers with a decimal point or comma; NaN for anything else."""
    valid = cells.str.fullmatch(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,3})?")
    for mark, other in (",.", ".,"):
        # Beside 0.5, the comma of 1,234 may mark thousands.
        unclear = cells.str.fullmatch(rf"[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}")
        has_mark = cells.str.contains(mark, regex=False)
        if unclear.equals(has_mark) and cells.str.contains(other, regex=False).any():
            valid &= ~unclear
    values = cells.where(valid, "nan").str.replace(",", ".", regex=False).astype(float)
    return values.mask(cells == "", blank)


def usable_rows(rows: pd.DataFrame, table: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Reject rows that name no file, no speaker or no stretch of time."""
    not_times = [
        (
            rows[name].isna(),
            f"the {name} '" + table[name][rows.index] + "' is not clearly a number of seconds: "
            "write it as 1234.5 or 1234,5",
        )
        for name in ("start", "end")
        if rows[name].isna().any()
    ]
    reasons = first_reason(
        rows.index,
        (rows["path"] == "", "the path is blank"),
        (rows["speaker"] == "", "the speaker is blank"),
        *not_times,
        (rows["start"] < 0, "it starts before the recording does"),
        (rows["end"] < rows["start"], "it ends before it starts"),
    )
    rows = findings.reject(rows, reasons)
    is_fork = rows["path"].str.contains(r"(?:^|[/\\])\._[^/\\]*$")
    return findings.drop(rows, is_fork, "a ._ file, which macOS adds, is no recording")


def check_speakers(rows: pd.DataFrame, findings: Findings) -> None:
    """A speaker has one dialect, one site and one fold, or folds could not keep them apart."""
    advice = {
        "dialect": SPEAKER_ID_ADVICE.format(column="site" if "site" in rows else "dialect"),
        "site": SPEAKER_ID_ADVICE.format(column="site") + "; `--column site=` ignores sites",
        "fold": "A speaker must lie in one fold; `--column fold=` ignores the column",
    }
    for name in filter(rows.__contains__, advice):
        pairs = rows.loc[(rows[name] != "") & (rows["speaker"] != ""), ["speaker", name]]
        pairs = pairs.drop_duplicates()
        for speaker, group in pairs[pairs.duplicated("speaker", keep=False)].groupby("speaker"):
            places = [f"{value} ({rows.index.name} {at})" for at, value in group[name].items()]
            findings.refuse(
                f"Speaker {speaker} is in {len(places)} {name}s: {listing(places)}. {advice[name]}."
            )


def speaker_table(rows: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Each speaker's dialect, and the columns that are constant within every speaker."""
    names = [name for name in rows if name not in ROW_COLUMNS and name != "speaker"]
    codes, speakers = pd.factorize(rows["speaker"], sort=True)
    table = pd.DataFrame(index=pd.Index(speakers, name="speaker"))
    for name in names:
        cells = rows[name]
        if name in ("site", "fold", "gender"):  # often given on a speaker's first row alone
            cells = cells.mask(cells == "")
        value_codes, values = pd.factorize(cells, sort=True)
        highest = np.full(len(speakers), -1)
        np.maximum.at(highest, codes, value_codes)
        constant = ((value_codes == highest[codes]) | (value_codes < 0)).all()
        if constant or name in ("dialect", "site", "fold"):  # `check_speakers` refuses these
            table[name] = pd.array([*values, ""], dtype="str")[highest]
    for name in ("site", "fold"):
        if name in table and (blank := table.index[table[name] == ""].tolist()):
            if len(blank) == len(table):
                del table[name]
            else:
                findings.notices.append(f"No {name} is given for the speakers {listing(blank)}.")
    return table
