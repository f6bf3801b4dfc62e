"""What the checks have to say about a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from farm.corpus.labels import counted, listing

LEFT_OUT_COLUMNS = ["row", "path", "start", "end", "speaker", "reason"]


@dataclass(frozen=True)
class Problem:
    text: str
    skippable: bool  # whether --skip-bad settles it


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    _left_out: list[pd.DataFrame] = field(default_factory=list)

    def refuse(self, text: str, *, skippable: bool = False) -> None:
        self.problems.append(Problem(text, skippable))

    def name(self, heading: str, items: Sequence[object], most: int = 200) -> None:
        """A notice that lists the items, if there are any."""
        if items:
            self.notices.append(f"{heading} ({len(items):,}): {listing(items, most)}.")

    def reject(self, rows: pd.DataFrame, reasons: pd.Series) -> pd.DataFrame:
        """A problem for each row that has a reason. Returns the other rows."""
        bad = reasons != ""
        if not bad.any():
            return rows
        self._leave_out(rows[bad], reasons[bad])
        numbers: dict[tuple[str, str], list[int]] = {}
        for number, path, reason in zip(
            rows.index[bad], rows["path"][bad], reasons[bad], strict=True
        ):
            numbers.setdefault((path, reason), []).append(number)
        for (path, reason), group in numbers.items():
            self.refuse(f"{row_list(group)}: {path or '(no path)'}: {reason}.", skippable=True)
        return rows[~bad]

    def drop(self, rows: pd.DataFrame, unwanted: pd.Series, reason: str) -> pd.DataFrame:
        """Leave rows out by rule, with a notice. Returns the other rows."""
        if not unwanted.any():
            return rows
        self._leave_out(rows[unwanted], reason)
        self.notices.append(
            f"{counted(unwanted.sum(), 'row')} left out: {reason} "
            f"({row_list(rows.index[unwanted].tolist())})."
        )
        return rows[~unwanted]

    def left_out(self) -> pd.DataFrame:
        if not self._left_out:
            return pd.DataFrame(columns=LEFT_OUT_COLUMNS)
        return pd.concat(self._left_out).sort_values("row", ignore_index=True)

    def _leave_out(self, rows: pd.DataFrame, reason: str | pd.Series) -> None:
        table = rows.assign(row=rows.index, reason=reason)[LEFT_OUT_COLUMNS]
        self._left_out.append(table.replace(float("inf"), float("nan")).reset_index(drop=True))


def unsettled(problems: Sequence[Problem], skip_bad: bool) -> list[Problem]:
    return [problem for problem in problems if not (skip_bad and problem.skippable)]


def problem_lines(problems: Sequence[Problem], most: int) -> list[str]:
    lines = [f"- {problem.text}" for problem in problems[:most]]
    return lines + [f"- and {len(problems) - most:,} more"] * (len(problems) > most)


def row_list(numbers: list[int]) -> str:
    return f"{'row' if len(numbers) == 1 else 'rows'} {listing(numbers, 5)}"


def first_reason(index: pd.Index, *cases: tuple[pd.Series, str | pd.Series]) -> pd.Series:
    """For each row, the reason of the first case that holds, or ""."""
    reasons = pd.Series("", index=index, dtype="str")
    for holds, reason in reversed(cases):
        if holds.any():
            reasons = reasons.mask(holds, reason)
    return reasons
