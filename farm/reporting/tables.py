"""The numbers behind a report's items, and tables in LaTeX."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from farm.reporting.items import Chart, Confusion, Dendrogram, Drawing, Table
from farm.reporting.text import cell_texts, numeric_columns, printable

# Braces after a command keep the next letter out of its name; around [ and *, they keep it
# from being read as an argument of the \\ that ends the row above.
LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
)


@dataclass(frozen=True)
class Matrix:
    """A confusion matrix made square. A share of no decisions is NaN."""

    labels: list[str]
    counts: np.ndarray
    shares: np.ndarray
    recall: np.ndarray
    precision: np.ndarray


def square(confusion: Confusion) -> Matrix:
    labels = list(dict.fromkeys([*confusion.counts.index, *confusion.counts.columns]))
    counts = confusion.counts.reindex(index=labels, columns=labels, fill_value=0).to_numpy()
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum(axis=1, keepdims=True)
        precision = counts.diagonal() / counts.sum(axis=0)
    return Matrix(list(map(str, labels)), counts, shares, shares.diagonal(), precision)


def as_table(confusion: Confusion) -> Table:
    matrix = square(confusion)
    cells = pd.DataFrame(matrix.counts, columns=matrix.labels)
    # A dialect may bear the name of one of these columns.
    first, recall, precision = (
        name + " " * (name in matrix.labels) for name in ("Real dialect", "Recall", "Precision")
    )
    cells.insert(0, first, matrix.labels, allow_duplicates=True)
    cells[recall], cells[precision] = matrix.recall, matrix.precision
    return Table(confusion.title, cells, [recall, precision])


def chart_data(item: Chart | Dendrogram | Drawing) -> pd.DataFrame:
    if isinstance(item, Drawing):
        return item.data()
    if isinstance(item, Dendrogram):
        joins = [f"join {number + 1}" for number in range(len(item.linkage))]
        first, second = np.array([*item.labels, *joins], object)[item.linkage[:, :2].astype(int)].T
        distance = item.linkage[:, 2]
        return pd.DataFrame({"join": joins, "first": first, "second": second, "distance": distance})
    x, y = item.x_label or "category", item.y_label or "value"
    tables = []
    for series in item.series:
        columns = {x: series.x, y: series.y, "low": series.low, "high": series.high}
        given = {name: list(own) for name, own in columns.items() if own is not None}
        tables.append(pd.DataFrame({"series": series.name, **given}))
    tables += [pd.DataFrame({"series": [name], y: level}) for name, level in item.levels.items()]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["series", x, y])


def latex_table(table: Table) -> str:
    """For `\\input`; it needs no package."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in cell_texts(table))
    columns = "".join("r" if numeric else "l" for numeric in numeric_columns(table))
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{latex_text(table.title)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\hline", header, r"\hline", *rows, r"\hline"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    return printable(text).translate(LATEX)
