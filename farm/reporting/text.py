"""Figures and tables as text, for the terminal and the report."""

import json
import re
import textwrap
from dataclasses import astuple
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from farm.evaluation.metrics import Accuracy
from farm.files import digest
from farm.reporting.items import Part, Table
from farm.results.result import Result

WIDTH = 100
SYNTHETIC = "Synthetic corpus: these figures say nothing about real dialects."


def percent(fraction: float | None) -> str:
    return "" if pd.isna(fraction) else f"{fraction:.1%}"


def with_interval(fraction: float, interval: tuple[float, float]) -> str:
    return f"{percent(fraction)} ({100 * interval[0]:.1f}-{100 * interval[1]:.1f})"


def plain_data(value: Any) -> Any:
    """`value` in the types of strict JSON, which has no NaN."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        value = value.tolist()
    if hasattr(value, "items"):
        return {str(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return str(value) if isinstance(value, PurePath) else value


def json_bytes(value: Any) -> bytes:
    return (json.dumps(plain_data(value), indent=1, ensure_ascii=False) + "\n").encode()


def setting_text(value: Any) -> str:
    value = plain_data(value)
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return ", ".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def safe_name(name: str) -> str:
    """A name that file systems and MLflow accept. Different names stay different."""
    safe = re.sub(r"[^\w. -]|^\.|\.\.", "_", name)[:60]
    return name if name and safe == name else f"{safe}-{digest(name)[:6]}"


def titled(result: Result) -> str:
    unlabelled = result.synthetic and "synthetic" not in result.title.lower()
    return f"{result.title} (synthetic)" if unlabelled else result.title


def slug(text: str) -> str:
    """The start of a file's name."""
    return "-".join(re.findall(r"[^\W_]+", text.lower()))[:40].strip("-") or "untitled"


def distinct_figures(result: Result) -> dict[str, Accuracy]:
    """Without a row that only restates the headline, as when each speaker has one recording.

    Another system or condition stays, also where its figure happens to be the same.
    """
    shown: dict[str, Accuracy] = {}
    for label, figure in result.figures.items():
        if label == "Selected words":  # a second answer to "how many words"; result.json has it
            continue
        may_restate = label == "All words" or "one speaker" in label.lower()
        if not (shown and may_restate and _alike(figure, next(iter(shown.values())))):
            shown[label] = figure
    return shown


def _alike(one: Accuracy, other: Accuracy) -> bool:
    return bool(np.allclose(np.hstack(astuple(one)), np.hstack(astuple(other))))


def figures_table(result: Result) -> Table:
    rows = [
        {
            "Synthetic data" if result.synthetic else "": label,
            "Accuracy": with_interval(figure.accuracy, figure.accuracy_interval),
            "Largest class": percent(figure.largest_class),
            "Balanced accuracy": with_interval(
                figure.balanced_accuracy, figure.balanced_accuracy_interval
            ),
            "Chance": percent(figure.chance),
            "Decisions": figure.decisions,
        }
        for label, figure in distinct_figures(result).items()
    ]
    unit = result.folding.group_by if result.folding else "speaker"
    caption = f"In brackets: 95% intervals, which count each {unit} once."
    return Table(caption, pd.DataFrame(rows))


def cell_texts(table: Table) -> list[list[str]]:
    """The header, then the rows."""
    columns = [
        [str(name), *(map(percent, column) if name in table.percent else _column_texts(column))]
        for name, column in table.cells.items()
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def numeric_columns(table: Table) -> list[bool]:
    """Which columns hold figures, and so are set flush right."""
    return [
        all(re.match(r"$|[-+<]?\d", cell) for cell in column[1:])
        for column in zip(*cell_texts(table), strict=True)
    ]


def aligned(table: Table) -> str:
    rows = [[printable(cell) for cell in row] for row in cell_texts(table)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if numeric else str.ljust for numeric in numeric_columns(table)]
    return "\n".join(
        "  ".join(
            pad(cell, width) for cell, width, pad in zip(row, widths, pads, strict=True)
        ).rstrip()
        for row in rows
    )


def printable(text: str) -> str:
    """Without control characters, which would steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def wrapped(line: str) -> str:
    """Within a terminal's width, and indented where it runs on. Paths and options stay whole."""
    return textwrap.fill(
        line, WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )


def closing_text(result: Result, content: Part) -> str:
    blocks = [[titled(result)], [wrapped(f"WARNING: {alarm}") for alarm in content.alarms]]
    blocks.append([wrapped(sentence) for sentence in content.verdict])
    if result.figures:
        blocks.append(_narrow_figures(figures_table(result)))
    notes = [*content.notes, SYNTHETIC] if result.synthetic else content.notes
    blocks.append(list(map(wrapped, content.lines)))
    if content.trust:
        blocks.append(["How far to believe it:", *(wrapped(f"  - {t}") for t in content.trust)])
    blocks.append([wrapped(f"Note: {note}") for note in notes])
    text = "\n\n".join("\n".join(block) for block in blocks if block)
    return "\n".join(map(printable, text.split("\n")))


def _narrow_figures(table: Table) -> list[str]:
    """The figures within a terminal's width: short headings, and long labels on several lines."""
    cells = table.cells.rename(columns={"Largest class": "Largest", "Decisions": "n"}).astype(str)
    label, *others = cells.columns
    room = WIDTH - 2 - max(map(len, aligned(Table("", cells[others])).split("\n")))
    cells[label] = [textwrap.wrap(text, room) for text in cells[label]]
    cells = cells.explode(label)
    cells.loc[cells.index.duplicated(keep="last"), others] = ""
    legend = (
        "Balanced: every dialect weighs the same. Largest: the accuracy of always answering the "
        "largest class. n: decisions."
    )
    return [aligned(Table("", cells)), textwrap.fill(f"{table.title} {legend}", WIDTH)]


def _column_texts(column: pd.Series) -> list[str]:
    """Rounded figures get the same decimals, so that their points line up."""
    texts = [_cell_text(value) for value in column]
    if column.dtype.kind != "f":
        return texts
    decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
    if decimals > 3 or not column.round(decimals).equals(column) or "e" in "".join(texts):
        return texts
    return [text and f"{value:.{decimals}f}" for text, value in zip(texts, column, strict=True)]


def _cell_text(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if abs(float(value)) >= 1000 else f"{value:.3g}"
    return setting_text(value)
