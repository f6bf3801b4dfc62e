import csv

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from farm.tables import csv_text, guard, read_csv, unguard, write_csv
from tests.reporting.outcomes import AWKWARD

LABELS = [*AWKWARD, "'=1", "'t Zandt", "-ing", "@home", " +1+1", "007", 'a,"b"\nc', ""]


def test_labels_read_back_and_none_is_a_formula(tmp_path):
    path = tmp_path / "table.csv"
    table = pd.DataFrame({"=name": LABELS, "number": -1.5})
    write_csv(path, table)
    assert read_csv(path)["=name"].tolist() == LABELS
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert not any(row[0].lstrip().startswith(tuple("=+-@")) for row in [header, *rows])
    assert pd.read_csv(path).number.tolist() == [-1.5] * len(LABELS)


def test_excel_gets_its_mark_only_where_it_needs_one(tmp_path):
    for label, start in [("a", b"dialect"), ("å", b"\xef\xbb\xbfdialect")]:
        write_csv(tmp_path / "table.csv", pd.DataFrame({"dialect": [label]}))
        assert (tmp_path / "table.csv").read_bytes().startswith(start)
        assert pd.read_csv(tmp_path / "table.csv").dialect.tolist() == [label]


def test_categories_and_empty_tables():
    assert csv_text(pd.DataFrame({"a": pd.Categorical(["=1", "b"])})) == "a\n'=1\nb\n"
    assert csv_text(pd.DataFrame(columns=["a", "b"])) == "a,b\n"


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("'=+-@ 1.a\t\n", max_size=5))
def test_guard_can_be_undone(text):
    assert unguard(guard(text)) == text
