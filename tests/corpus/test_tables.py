import csv
import json
import unicodedata
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farm.corpus.labels import match_labels, merge_spellings
from farm.corpus.load import load_corpus
from farm.corpus.tables import read_frame, read_table, reading, seconds, table_notices
from farm.errors import InputError
from farm.tables import write_csv
from tests.corpus.builders import small_corpus, write_rows, write_workbook

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def each_cell(change, *columns):
    return lambda rows: [
        rows[0],
        *([change(c) if i in columns else c for i, c in enumerate(row)] for row in rows[1:]),
    ]


SAVINGS = {
    "semicolons and decimal commas": (
        each_cell(lambda cell: cell.replace(".", ","), 4, 5),
        {"delimiter": ";"},
    ),
    "quoted decimal commas": (each_cell(lambda cell: cell.replace(".", ","), 4, 5), {}),
    "tabs in UTF-16": (list, {"delimiter": "\t", "encoding": "utf-16"}),
    "byte-order mark": (list, {"encoding": "utf-8-sig"}),
    "Windows-1252": (list, {"encoding": "cp1252"}),
    "old Mac line ends": (list, {"lineterminator": "\r"}),
    "all quoted": (list, {"quoting": csv.QUOTE_ALL, "delimiter": ";"}),
    "loose header": (lambda rows: [[f" {name.title()} " for name in rows[0]], *rows[1:]], {}),
    "title": (lambda rows: [["Fieldwork, 2024; final"], [], *rows], {"delimiter": ";"}),
    "empty rows": (lambda rows: [*rows[:3], [], [""] * 6, *rows[3:], [" "]], {}),
    "empty columns": (lambda rows: [["", *row, ""] for row in rows], {}),
    "joined end to end": (lambda rows: [*rows[:5], rows[0], *rows[5:]], {}),
    "backslashes": (each_cell(lambda cell: cell.replace("/", "\\"), 0), {}),
    "paths in capitals": (each_cell(str.upper, 0), {}),
    "decomposed": (each_cell(lambda cell: unicodedata.normalize("NFD", cell), 0, 1, 2, 3), {}),
    "another spelling": (lambda r: [r[0], [*r[1][:2], "skåne\xa0", *r[1][3:]], *r[2:]], {}),
    "reversed": (lambda rows: [rows[0], *rows[:0:-1]], {}),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_manifest_as_people_save_it_is_the_clean_one(tmp_path, saving):
    rows = small_corpus(tmp_path)
    clean = load_corpus(write_rows(tmp_path / "clean.csv", rows))
    change, options = SAVINGS[saving]
    saved = load_corpus(write_rows(tmp_path / "saved.csv", change(rows), **options))
    assert saved.hash == clean.hash
    assert saved.dialects == ("NA", "Skåne")
    assert list(saved.speakers.index) == ["007", "7", "b1", "b2", "b3", "Åsa"]
    assert set(saved.utterances["start"]) == {0.125, 0.5}


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    rows = small_corpus(tmp_path)
    typed = [
        [p, int(s) if s.isdigit() else s, d, w, float(a), float(b)] for p, s, d, w, a, b in rows[1:]
    ]
    path = write_workbook(tmp_path / "m.xlsx", [["Notes"]], [["Title"], [], rows[0], *typed])
    book = openpyxl.load_workbook(path)
    for cell in ("B4", "B5"):
        book.worksheets[-1][cell].number_format = "000"
    book.save(path)
    assert load_corpus(path).hash == load_corpus(write_rows(tmp_path / "m.csv", rows)).hash
    with pytest.raises(InputError, match="could each be the table"):
        load_corpus(write_workbook(tmp_path / "two.xlsx", rows, rows))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"path,speaker\n", "no rows"),
        ("t.csv", b"file;speaker\na;b\n", "no column path.*file, speaker.*--column"),
        ("t.csv", b"path,speaker,Speaker\na,b,c\n", "two columns named speaker"),
        ("t.csv", b"path,speaker,start\na,b,0,5\n", "row 2: 4 cells.*decimal comma"),
        ("t.csv", b'path,speaker\na,"b\nc,d\ne,f"\n', "line 2: a quotation mark"),
        ("t.csv", b'path,speaker\na,b\n"c,d\ne,f\n', "line 3: a quotation mark"),
        ("t.csv", b"path,speaker\na,Berg, Anna\n", "row 2: 3 cells.*quotation marks"),
        ("t.csv", b"path,note,speaker\na,,b\nc,en,de,b\n", "row 3: 4 cells"),
        ("t.csv", b"path,speaker,start,\na,b,0,5,\n", "row 2: 5 cells"),
        ("t.csv", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("t.jsonl", b'{"path": "a", "speaker": 1}\n\n{"path": \n', "line 3: .* JSON object"),
        ("t.jsonl", b'{"file": "a", "speaker": 1}\n', "no column path.*file, speaker"),
        ("t.jsonl", b"", "is empty"),
        ("t.ods", b"PK\3\4 and no more", "cannot be read as a workbook"),
        ("t.xls", b"\xd0\xcf\x11\xe0\0\0", "cannot be read as a workbook"),
        ("t.xlsx", b"path,speaker\na,b\n", "cannot be read as a workbook"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / name, ["path", "speaker"])


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_ROWS", 100)
    rows = [["path"], *[["a"]] * 200]
    for path in (write_rows(tmp_path / "t.csv", rows), write_workbook(tmp_path / "t.xlsx", rows)):
        with pytest.raises(InputError, match="limit of 100 rows"):
            read_table(path, ["path"])


def test_columns_are_mapped_and_displaced_ones_kept(tmp_path):
    rows = [["File Name", "dialect", "province", "word"], ["a.wav", "x", "y", "z"]]
    columns = {"Path": "file name", "dialect": "Province", "word": ""}
    row = read_table(write_rows(tmp_path / "t.csv", rows), ["path"], columns).loc[2]
    assert (row["path"], row["dialect"], row["manifest_dialect"]) == ("a.wav", "y", "x")
    assert "word" not in row


cells = st.text("aÅ07 ,;\t\"'=+-@<>/\\€", max_size=8).map(str.strip)
records = st.lists(st.tuples(cells.filter(bool), cells, cells), min_size=1, max_size=5)


@seeded
@given(
    records, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
)
def test_any_cells_survive_any_saving(tmp_path_factory, rows, delimiter, encoding):
    rows = [[f"x{cell}" if cell[:1] == "'" else cell for cell in row] for row in rows]
    path = tmp_path_factory.getbasetemp() / "property.csv"
    write_rows(path, [["path", "speaker", "c"], *rows], encoding, delimiter=delimiter)
    assert read_table(path, ["path", "speaker"]).to_numpy().tolist() == rows


@seeded
@given(records)
def test_what_we_write_is_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "property.csv"
    write_csv(path, pd.DataFrame(rows, columns=["path", "speaker", "c"]))
    assert read_table(path, ["path"]).to_numpy().tolist() == [list(row) for row in rows]


@seeded
@given(st.lists(st.floats(0, 20_000), min_size=1), st.sampled_from(".,"))
def test_times_are_read_exactly(values, mark):
    texts = pd.Series([repr(value).replace(".", mark) for value in values])
    assert seconds(texts, -1).tolist() == values


def test_unclear_times_are_no_times():
    texts = pd.Series(["1,234", "0.5", "1:30", "nan", "inf", "1 s", "", "−3", "２.５"])
    assert seconds(texts, -1).fillna(-2).tolist() == [-2, 0.5, -2, -2, -2, -2, -1, -3, 2.5]


@seeded
@given(st.permutations(["Skåne", "skåne ", "SKÅNE", "skåne", "Ska\u030ane", "Maße", "Masse"]))
def test_the_chosen_spelling_does_not_depend_on_order(labels):
    assert set(merge_spellings(pd.Series(labels))[0]) == {"Skåne", "Maße", "Masse"}


def test_typed_labels_are_matched_like_labels():
    assert match_labels([" SKA\u030aNE", "skåne"], ["Skåne", "NA"], "--dialects") == ["Skåne"]
    with pytest.raises(InputError, match=r"--words: .*'x'.*a, b"):
        match_labels(["x"], ["b", "a", ""], "--words")


def test_a_data_frame_is_read_as_its_file_is(tmp_path):
    frame = pd.DataFrame(
        {
            "File": [Path("a.wav"), Path("b/c.wav"), None],
            "Speaker ": [7, None, None],
            "dialect": pd.Categorical(["NA", " x", None]),
            "start": pd.array([0.1, 2, None], "float32"),
            "Lat": [52.5, None, None],
            "long": ["5,25", pd.NA, None],
        }
    )
    rows = [["File", "Speaker ", "dialect", "start", "Lat", "long"]]
    rows += [["a.wav", "7", "NA", "0.1", "52.5", "5,25"], ["b/c.wav", "", "x", "2", "", ""]]
    asked = ["path", "speaker", "latitude", "longitude"], {"path": "file"}
    saved = read_table(write_rows(tmp_path / "t.csv", rows), *asked)
    pd.testing.assert_frame_equal(read_frame(frame, *asked), saved.set_axis(saved.index - 1))
    assert list(read_frame(frame.set_index("File"), *asked)["path"]) == ["a.wav", "b/c.wav"]
    with pytest.raises(InputError, match="DataFrame has no column path"):
        read_frame(frame, ["path"])


def write_xls(path, rows):
    book = pytest.importorskip("xlwt").Workbook()
    book.add_sheet("notes").write(0, 0, "Fieldwork")
    sheet = book.add_sheet("table")
    for number, row in enumerate(rows):
        for place, value in enumerate(row):
            sheet.write(number, place, value)
    book.save(path)


def write_ods(path, rows):
    pytest.importorskip("odf")
    pd.DataFrame(rows).to_excel(path, engine="odf", header=False, index=False)


def write_json_lines(path, rows):
    path.write_text("\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:]))


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        (".xls", write_xls),
        (".ods", write_ods),
        (".jsonl", write_json_lines),
        (
            ".json",
            lambda path, rows: pd.DataFrame(rows[1:], columns=rows[0], dtype=object).to_json(
                path, orient="records", indent=1
            ),
        ),
        (".xls", lambda path, rows: write_rows(path, rows, delimiter="\t")),
    ],
)
def test_other_kinds_of_table_give_the_cells_of_the_csv(tmp_path, suffix, write):
    rows = [["Path", "speaker", "dialect", "start"], ["å.wav", 7, "NA", 0.1], ["b", "007", "", 2]]
    write(path := tmp_path / f"t{suffix}", rows)
    expected = read_table(write_rows(tmp_path / "t.csv", rows), ["path"])
    assert read_table(path, ["path"]).to_dict("records") == expected.to_dict("records")


def test_json_lines_may_nest_and_leave_out(tmp_path):
    lines = ['{"audio": {"path": "a"}, "speaker": 1.10}', "", '{"audio": {"path": "b"}, "x": null}']
    (path := tmp_path / "t.jsonl").write_text("\n".join(lines))
    table = read_table(path, ["path"], {"path": "audio.path"})
    assert table[["path", "speaker", "x"]].to_dict("index") == {
        1: {"path": "a", "speaker": "1.10", "x": ""},
        3: {"path": "b", "speaker": "", "x": ""},
    }


@pytest.mark.parametrize(
    "text",
    [
        "speaker,dialect,,\na,north,,\nb,south,,no",
        'speaker,dialect\na,north\nb,south,,"no, she moved"',
        "speaker,dialect\na,north\nb,south,moved in 1990",
        "speaker;dialect;\na;north;12\nb;south;",
        "speaker,,dialect\na,ask,north\nb,,south",
    ],
)
def test_a_note_in_an_unnamed_column_is_passed_over(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    rows = list(csv.reader(text.split("\n"), delimiter=text[7]))
    for path in (tmp_path / "t.csv", write_workbook(tmp_path / "t.xlsx", rows)):
        assert read_table(path, ["speaker"]).to_numpy().tolist() == [["a", "north"], ["b", "south"]]


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("start,stop\n0.25,0.5", [(0.25, 0.5)]),
        ("Start,End Time (s)\n0.25,0.5", [(0.25, 0.5)]),
        ("start,end,stop\n0.25,,0.5", [(0.25, 0.5)]),
        ('start,duration\n"0,1","0,2"\n,0.5\n0.5,', [(0.1, 0.3), (0, 0.5), (0.5, -1)]),
        ("start,duration_ms\n0.25,250", [(0.25, 0.5)]),
        ("start,end,dur\n0,0.5,0.5\n0.5,,0.25", [(0, 0.5), (0.5, 0.75)]),
        ("begin,end\n0.25,0.5", [(0.25, 0.5)]),
        ("onset,offset\n0.25,0.5\n0.5,0.6", [(0.25, 0.5), (0.5, 0.6)]),
        ("offset,duration\n0.25,0.5\n1,0.5", [(0.25, 0.75), (1, 1.5)]),
        ("start,end,duration\n0,0.5,60\n0.5,,60", [(0, 0.5), (0.5, -1)]),  # the recording's
        ("start,stop\n0.25,p", [(0.25, -1)]),  # a consonant
    ],
)
def test_times_under_other_headings(tmp_path, text, spans):
    header, *lines = text.split("\n")
    (path := tmp_path / "t.csv").write_text(
        "\n".join([f"path,{header}", *(f"a,{x}" for x in lines)])
    )
    table = read_table(path, ["path"])
    ends = seconds(table["end"], -1) if "end" in table else [-1] * len(table)
    assert list(zip(seconds(table["start"], 0), ends, strict=True)) == spans
    assert "end" not in read_table(path, ["path"], {"end": ""})


def test_times_that_are_not_taken_are_mentioned(tmp_path):
    for rows, advice in [
        ([["path", "start", "slut"], ["a", "1", "2"]], "--column end=NAME"),
        ([["path", "begin", "stop"], ["a", "61", "62"], ["b", "70", "71"]], "--column start=begin"),
    ]:
        table = read_table(write_rows(tmp_path / "t.csv", rows), ["path"])
        assert "end" not in table
        assert advice in table_notices(table)[0]


def test_a_manifest_with_durations_is_the_one_with_ends(tmp_path):
    header, *rows = small_corpus(tmp_path)
    clean = load_corpus(write_rows(tmp_path / "clean.csv", [header, *rows]))
    lengths = [[*header[:5], "duration"], *([*row[:5], "0.375"] for row in rows)]
    assert load_corpus(write_rows(tmp_path / "m.csv", lengths)).hash == clean.hash


def test_long_is_a_longitude_only_beside_a_latitude(tmp_path):
    path = write_rows(tmp_path / "t.csv", [["path", "long"], ["a", "yes"]])
    assert list(read_table(path, ["path"])) == ["path", "long"]


def test_what_r_writes_for_a_missing_value_is_blank(tmp_path):
    path = tmp_path / "r.csv"
    path.write_text('"","path","dialect","site","end"\n"1","a,NA,.wav","NA",NA,NA\n')
    cells = read_table(path, ["path"]).iloc[0]
    assert cells[["path", "dialect", "site", "end"]].tolist() == ["a,NA,.wav", "NA", "", ""]
    path.write_text("path,dialect,end\na.wav,NA,NA\n")
    assert read_table(path, ["path"]).iloc[0][["dialect", "end"]].tolist() == ["NA", ""]
