"""Tables as people save them, read as text, cell for cell."""

import csv
import io
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
from bs4.dammit import UnicodeDammit

from farm.corpus.labels import label_key, listing
from farm.corpus.limits import MOST_ROWS, MOST_TEXT_BYTES
from farm.errors import InputError
from farm.tables import unguard

Rows = Iterator[tuple[int, list[str]]]  # each row's number in its file, and its cells

_ROWS_ABOVE_HEADER = 50
_COMMON_VOICE = re.compile(r"^ *client[_ ]id *\t|\t *client[_ ]id *(\t|$)", re.I | re.M)


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 with a byte-order mark, or Windows-1252, with line ends as `\\n`."""
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}.")
    if path.stat().st_size > MOST_TEXT_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_TEXT_BYTES / 1e9:g} GB. Split it.")
    data = path.read_bytes()
    if not data:
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not plain text. Save it as UTF-8 text, or a table as .xlsx.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def column_key(header: str) -> str:
    return re.sub(r"[ _]+", "_", label_key(header))


def read_table(
    path: Path,
    required: Sequence[str],
    columns: Mapping[str, str] | None = None,
    *,
    all_mapped: bool = True,
) -> pd.DataFrame:
    """Every cell as text, indexed by the row's number in the file.

    The header is the first row that names all `required` columns. `columns` maps our names to
    the table's, all of which must be there unless `all_mapped` is false.
    """
    mapping = _keyed(columns or {})

    def lacking(header: list[str]) -> list[str]:
        used = {ours: name for ours, name in mapping.items() if all_mapped or name in header}
        wanted = {used.get(name) or name for name in required} | set(used.values())
        return sorted(wanted - {"", *header})

    _refuse_ignoring(required, mapping)
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    readings = _sheets(path) if is_workbook else _delimited(path)
    found: dict[str, list[str]] = {}
    tried: list[list[str]] = [[]]
    for name, rows in readings.items():
        try:
            for _, cells in islice(rows, _ROWS_ABOVE_HEADER):
                header = [column_key(cell) for cell in cells]
                if not lacking(header):
                    found[name] = header
                    break
                tried.append([cell for cell in header if cell])
        except InputError:
            if is_workbook:  # in text, the cause may be that this is the wrong separator
                raise
    if not found:
        header = min(tried, key=lambda cells: (len(lacking(cells)), -len(cells)))
        raise _no_header(path, header, lacking(header))
    if is_workbook and len(found) > 1:
        raise InputError(
            f"{path}: the sheets {listing(list(found))} could each be the table. "
            "Save the one that you mean in a file of its own."
        )
    name = max(found, key=lambda name: len(found[name]))
    return map_columns(_collect(path, found[name], readings[name]), mapping)


def map_columns(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Apply the mappings that the table allows. A displaced column becomes `manifest_<name>`."""
    mapping = {
        ours: name
        for ours, name in _keyed(columns).items()
        if ours != name and (name in table or not name)
    }
    _refuse_ignoring(["path"], mapping)
    chosen = {ours: table[name] for ours, name in mapping.items() if name}
    displaced = {ours: f"manifest_{ours}" for ours in mapping if ours in table}
    kept = table.drop(columns=list(displaced.values()), errors="ignore")
    return kept.rename(columns=displaced).assign(**chosen)


def _refuse_ignoring(required: Sequence[str], mapping: Mapping[str, str]) -> None:
    if ignored := [name for name in required if mapping.get(name) == ""]:
        raise InputError(f"--column {ignored[0]}= ignores a column that is needed. Name one.")


def _keyed(columns: Mapping[str, str]) -> dict[str, str]:
    return {column_key(ours): column_key(theirs) for ours, theirs in columns.items()}


def _no_header(path: Path, header: list[str], missing: list[str]) -> InputError:
    if not header:
        return InputError(f"{path} is empty. It needs the columns {listing(missing)}.")
    return InputError(
        f"{path} has no column {listing(missing)}. Its header seems to be: "
        f"{listing([cell[:40] for cell in header], 20)}. Separate columns by commas, semicolons "
        "or tabs, and map other names with --column, as in --column speaker=client_id."
    )


def _collect(path: Path, header: list[str], rows: Rows) -> pd.DataFrame:
    while not header[-1]:
        header.pop()
    names = [name for name in header if name]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"{path} has two columns named {listing(twice)}. Rename one.")
    width, parts = len(header), []
    # In batches, since Python's strings take several times the memory of a column of text.
    while True:
        numbers, flat = [], []  # a list kept for each row would keep the garbage collector busy
        for number, cells in islice(rows, 20_000):
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise InputError(
                        f"{path}, row {number}: {len(cells)} cells under a header of {width}. "
                        "Name every column, and put quotation marks around a cell that holds the "
                        "separator, such as a number with a decimal comma."
                    )
                cells[:] = (cells + [""] * width)[:width]
            numbers.append(number)
            flat += cells
        if not numbers:
            break
        if numbers[-1] > MOST_ROWS + _ROWS_ABOVE_HEADER:
            raise _too_many_rows(path)
        columns = {name: flat[place::width] for place, name in enumerate(header) if name}
        parts.append(pd.DataFrame(columns, index=numbers, dtype="str"))
    if not parts:
        raise InputError(f"{path} has a header but no rows.")
    table = pd.concat(parts).apply(_unguarded)
    is_header = (table[names[0]].str.lower() == names[0]) & (len(names) > 1)
    is_header &= table[names[-1]].str.lower() == names[-1]  # where tables were joined end to end
    return table[(table != "").any(axis=1) & ~is_header].rename_axis("row")


def _unguarded(cells: pd.Series) -> pd.Series:
    cells = cells.str.strip()
    guarded = cells.str.startswith("'")
    return cells.mask(guarded, cells[guarded].map(unguard)) if guarded.any() else cells


def _too_many_rows(path: Path) -> InputError:
    return InputError(f"{path} is over the limit of {MOST_ROWS:,} rows. Use a part of it.")


def _delimited(path: Path) -> dict[str, Rows]:
    text = read_text(path)
    if text.count("\n") > MOST_ROWS + _ROWS_ABOVE_HEADER:
        raise _too_many_rows(path)
    return {delimiter: _split(path, text, delimiter) for delimiter in ",;\t"}


def _split(path: Path, text: str, delimiter: str) -> Rows:
    # Common Voice quotes nothing, so a quotation mark there is part of the sentence.
    is_common_voice = delimiter == "\t" and bool(_COMMON_VOICE.search(text, 0, 10_000))
    reader = csv.reader(
        (line.group() for line in re.finditer(r".*\n|.+", text)),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if is_common_voice else csv.QUOTE_MINIMAL,
    )
    number = line = 0
    try:
        for number, cells in enumerate(reader, 1):
            if reader.line_num > line + 1 and _swallows_rows(cells, delimiter):
                raise csv.Error
            line = reader.line_num
            yield number, cells
    except csv.Error:
        raise InputError(
            f"{path}, line {line + 1}: a quotation mark opens a cell that runs on over the rows "
            f"below row {number}. Remove the mark, or close it."
        ) from None


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines holds a whole row's separators, as no remark would."""
    return any("\n" in cell and cell.count(delimiter) >= max(len(cells) - 1, 1) for cell in cells)


def _sheets(path: Path) -> dict[str, Rows]:
    import openpyxl

    if not path.is_file():
        raise InputError(f"{path}: no such file.")

    def rows(sheet: Any) -> Rows:
        sheet.reset_dimensions()  # some programs state them wrongly, which would hide rows
        with _workbook_errors(path):
            yield from enumerate(map(_shown, sheet.iter_rows()), 1)

    data = io.BytesIO(path.read_bytes())
    with _workbook_errors(path), warnings.catch_warnings(action="ignore"):  # about styles
        book = openpyxl.load_workbook(data, read_only=True, data_only=True)
    return {sheet.title: rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


@contextmanager
def _workbook_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, LookupError, SyntaxError, ValueError, OSError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx or CSV."
        ) from None


def _shown(cells: Iterable[Any]) -> list[str]:
    """Cells as the user sees them: 7 in the format 000 is speaker 007."""
    texts = []
    for cell in cells:
        value = cell.value
        if type(value) in (int, float) and value == int(value):
            padded = set(cell.number_format) == {"0"}
            value = str(int(value)).zfill(len(cell.number_format) if padded else 0)
        texts.append("" if value is None else str(value))
    return texts
