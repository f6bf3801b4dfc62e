"""CSV in which a user's text stays text.

A spreadsheet runs a cell that starts with = + - or @ as a formula, so such text is written behind
an apostrophe, which `read_csv` and `unguard` take off again. Nothing else is changed.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from farm.files import write_atomically

# Apostrophes that were there already count too, or taking ours off would be ambiguous.
_FORMULA = re.compile(r"'*(?![-+]?\d+(\.\d+)?\Z)\s*[=+\-@]")
_SPECIAL = re.compile(r'[",\n\r]')
_TEXT = pa.large_string()


def guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_text(table: pd.DataFrame, *, header: bool = True) -> str:
    """The table without its index, for standard output.

    It is what `to_csv` writes, in a fraction of the time that it takes over numbers.
    """
    text = table.iloc[:0].rename(columns=guard).to_csv(index=False, lineterminator="\n") * header
    if table.empty:
        return text
    # A line with nothing on it would be read as no row.
    blank = '""' * (len(table.columns) == 1)
    columns = [_cells(column).fill_null(blank) for _, column in table.items()]
    lines = pc.binary_join_element_wise(*columns, pa.scalar(",", _TEXT))
    return text + "\n".join([*lines.to_pylist(), ""])


def _cells(column: pd.Series) -> pa.Array:
    """Null where a cell is empty."""
    if column.dtype == np.float64:
        values = column.to_numpy()
        # Arrow writes these otherwise than Python: 1 for 1.0, and with other exponents.
        unlike = (values == np.rint(values)) | (np.abs(values) < 1e-4) | (np.abs(values) >= 1e9)
        cells = pa.array(values, from_pandas=True).cast(_TEXT)
        bits, places = np.unique(values[unlike].view(np.int64), return_inverse=True)
        spelt = pa.array(map(repr, bits.view(np.float64).tolist()), _TEXT)
        return pc.replace_with_mask(cells, unlike, spelt.take(places))
    if column.dtype == np.float32:
        return pa.array(column.to_numpy().astype(str), _TEXT, mask=column.isna().to_numpy())
    if column.dtype == object:  # spelt first, since 1, 1.0 and True are equal
        places, values = pd.factorize(column.map(lambda cell: str(guard(cell)), na_action="ignore"))
    else:
        places, values = pd.factorize(column)
        values = (values if column.dtype.kind in "biufM" else values.map(guard)).astype(str)
    cells = [_quoted(cell) or None for cell in values.tolist()]
    return pa.array(cells, _TEXT).take(pa.array(places, mask=places < 0))


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _SPECIAL.search(cell) else cell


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
