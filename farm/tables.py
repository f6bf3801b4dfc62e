"""CSV in which a user's text stays text.

A spreadsheet runs a cell that starts with = + - or @ as a formula, so such text is written behind
an apostrophe, which `read_csv` and `unguard` take off again. Nothing else is changed.
"""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from farm.files import write_atomically

# Apostrophes that were there already count too, or taking ours off would be ambiguous.
_FORMULA = re.compile(r"'*(?![-+]?\d+(\.\d+)?\Z)\s*[=+\-@]")


def guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_text(table: pd.DataFrame, *, header: bool = True) -> str:
    """The table without its index, for standard output."""
    guarded = table.apply(
        lambda column: column if column.dtype.kind in "biuf" else column.map(guard)
    )
    return guarded.rename(columns=guard).to_csv(index=False, header=header, lineterminator="\n")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8, with the mark that Excel needs to show letters beyond ASCII."""
    text = csv_text(table)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_atomically(path, csv_bytes(table))


def read_csv(path: Path) -> pd.DataFrame:
    """What `write_csv` wrote, every cell as text: `NA` and `007` are labels too."""
    table = pd.read_csv(path, dtype=str, na_filter=False)
    return table.map(unguard).rename(columns=unguard)
