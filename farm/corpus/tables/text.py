"""Text files, and the rows of those that are tables."""

import codecs
import csv
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from bs4.dammit import UnicodeDammit

from farm.corpus.limits import MOST_TEXT_BYTES
from farm.errors import InputError

Rows = Iterator[tuple[int, list[str]]]  # each row's number in its file, and its cells

# Python's strings take several times the memory of a column of text.
ROWS_AT_ONCE = 20_000
WIDE_MARKS = (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE)

_JSON_ADVICE = 'Write one JSON object a line, as in {"path": "a.wav", "speaker": "a"}.'
_ALL_QUOTED = re.compile(r'"[^"]*"([,;\t]"[^"]*")+\n[^"]*"')
_QUOTED_OR_NA = re.compile(r'("[^"]*")|(?<=[,;\t\n])NA(?![^,;\t\n])')
_COMMON_VOICE = re.compile(r"^ *client[_ ]id *\t|\t *client[_ ]id *(\t|$)", re.I | re.M)


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}.")
    if path.stat().st_size > MOST_TEXT_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_TEXT_BYTES / 1e9:g} GB. Split it.")
    data = path.read_bytes()
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    return data


def decoded(data: bytes) -> str:
    """UTF-8, UTF-16 with a byte-order mark, or Windows-1252, with line ends as `\\n`."""
    if not data:
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    data = read_bytes(path)
    is_binary = b"\0" in data and not data.startswith(WIDE_MARKS)
    if is_binary or "\0" in (text := decoded(data)):
        raise InputError(f"{path} is not plain text. Save it as UTF-8 text, or a table as .xlsx.")
    return text


def without_missing(text: str) -> str:
    """R's `write.csv` quotes the header and all text, and writes a bare NA for an empty cell."""
    if "NA" not in text or not _ALL_QUOTED.match(text):
        return text
    return _QUOTED_OR_NA.sub(lambda found: found[1] or "", text)


def split_rows(path: Path, text: str, delimiter: str, *, keep_spaces: bool = False) -> Rows:
    # Common Voice quotes nothing, so a quotation mark there is part of the sentence.
    is_common_voice = delimiter == "\t" and bool(_COMMON_VOICE.search(text, 0, 10_000))
    reader = csv.reader(
        _lines(text),
        delimiter=delimiter,
        skipinitialspace=not keep_spaces,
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


def json_records(path: Path, text: str) -> Iterator[pd.DataFrame]:
    """JSON Lines by line number, or one JSON list. `{"audio": {"path": …}}` gives audio.path."""
    records: Iterator[tuple[int, Any]]
    if re.match(r"\s*\[", text):
        records = enumerate(_json(path, text, 1), 1)
    else:
        records = ((n, _json(path, x, n)) for n, x in enumerate(_lines(text), 1) if x.strip())
    while batch := dict(islice(records, ROWS_AT_ONCE)):
        if others := [number for number, record in batch.items() if not isinstance(record, dict)]:
            raise InputError(f"{path}, row {others[0]} is no JSON object. {_JSON_ADVICE}")
        yield pd.json_normalize(list(batch.values()), max_level=1).set_axis(list(batch))


def _json(path: Path, text: str, line: int) -> Any:
    try:  # numbers stay as they are written, like every other cell
        return json.loads(text.rstrip(), parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", "nested too deeply")
        raise InputError(f"{path}, line {line}: not valid JSON ({cause}). {_JSON_ADVICE}") from None


def _lines(text: str) -> Iterator[str]:
    return (line.group() for line in re.finditer(r".*\n|.+", text))


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines holds a whole row's separators, as no remark would."""
    return any("\n" in cell and cell.count(delimiter) >= max(len(cells) - 1, 1) for cell in cells)
