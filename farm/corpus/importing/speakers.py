"""Who speaks in each row, and what the table of speakers says about them."""

import re
from pathlib import Path, PureWindowsPath

import pandas as pd

from farm.corpus.findings import Findings, row_list
from farm.corpus.importing.folders import AUDIO
from farm.corpus.importing.patterns import Pattern
from farm.corpus.importing.request import Request
from farm.corpus.labels import genders, label_key, label_keys, listing, relabel
from farm.corpus.manifest import ROW_COLUMNS, SPEAKER_ID_ADVICE, check_speakers, tidy_labels
from farm.corpus.tables import column_key, read_table, table_notices
from farm.errors import InputError

_FIELD = re.compile(r"\{([^{}]+)\}")
_FILE_COLUMNS = ("path", "file", "filename", "file_name", "recording")
_ONE_EACH = ("dialect", "site", "fold", "split", "latitude", "longitude", "channel")
_SHEET_ROWS_SHOWN = 10
_FILE_NUMBER = re.compile(r"([ _.-]+|[ _.-]*(part|take)[ _.-]*| \()\d{1,2}\)?$", re.I)


def with_speakers(
    rows: pd.DataFrame, request: Request, layout: str, findings: Findings
) -> pd.DataFrame:
    """Rows with a `speaker`, and with the columns of `--speakers`."""
    sheet = None
    unclear: dict[int, str] = {}
    if request.speakers:
        sheet = read_table(
            request.speakers, ["speaker"], request.columns, all_mapped=False, unclear=unclear
        )
        findings.notices += [notice for notice in table_notices(sheet) if "path" not in sheet]
        taken = [column_key(k) for k, v in request.columns.items() if column_key(v) not in sheet]
        sheet = sheet.drop(columns=[name for name in taken if name != "speaker"], errors="ignore")
    present = [name for name in [*rows, *([] if sheet is None else sheet)] if name != "_annotation"]
    if unknown := [n for n in request.columns.values() if n and column_key(n) not in present]:
        raise InputError(
            f"--column: there is no column {listing(unknown)}, only {listing(present, 30)}."
        )
    rows = _without_blank_dialects(rows)
    sheet = None if sheet is None else _without_blank_dialects(sheet)
    if "speaker" not in rows:
        if sheet is None and layout == "table":
            raise InputError("The table has no column speaker. Name it with --column speaker=NAME.")
        rows = rows.assign(speaker=speakers_from_files(rows, sheet))
        if sheet is None and "speaker" in (id_fields(request.speaker_id) or ["speaker"]):
            _refuse_numbered_files(rows, findings)
            findings.notices.append(
                "Speakers are named after their files. If anyone has several, put {speaker} in "
                "--pattern, or folds cannot keep that person apart."
            )
    rows = rows.drop(columns="participant", errors="ignore") if layout == "annotations" else rows
    if sheet is not None and request.speakers:
        given = rows
        rows, known = join_sheet(
            rows, sheet, request.speakers, request.speaker_id, findings, unclear
        )
        if not known.any() and "dialect" not in given:
            reasons = "".join(f"\n- {notice}" for notice in findings.notices)
            raise InputError(f"None of the speakers is in {request.speakers}:{reasons}")
        if request.tier and "speaker" in Pattern(request.tier, "--tier", is_path=False).fields:
            rows, given = rows[known], given[known]  # the rest are others, such as the interviewer
        if not request.speaker_id and layout in ("annotations", "tree"):
            # The sheet would hide that the folders hold two people of one id.
            check_speakers(tidy_labels(given, Findings()).set_index("path"), findings)
    if request.speaker_id:
        rows = rows.assign(speaker=compose_ids(rows, request.speaker_id))
    return rows


def _refuse_numbered_files(rows: pd.DataFrame, findings: Findings) -> None:
    """anna_1 and anna_2 beside bo_1 look like one person. A whole folder of speaker_N does not."""
    files = rows.drop_duplicates("path")
    files = files[files["speaker"] == [Path(path).stem for path in files["path"]]]
    names = label_keys(files["speaker"].str.replace(_FILE_NUMBER, "", regex=True))
    places = [files[name].fillna("") for name in files.columns.intersection(["dialect", "site"])]
    places.append(files["path"].map(lambda path: str(Path(path).parent)))
    is_doubtful = names.groupby(places).transform("nunique") > 1
    is_doubtful &= files.groupby([*places, names])["speaker"].transform("nunique") > 1
    if is_doubtful.any():
        findings.refuse(
            f"The files {listing(sorted(files['speaker'][is_doubtful]), 6)} may be several "
            "recordings of one person, whom folds must keep together. Say who speaks in --pattern: "
            "end it with '{speaker}_*' if the number counts a person's files, or with "
            "'{speaker}.*' if each file is another person."
        )


def _without_blank_dialects(table: pd.DataFrame) -> pd.DataFrame:
    """A column that nobody has filled in means a corpus without dialects, not without rows."""
    is_blank = "dialect" in table and (table["dialect"] == "").all()
    return table.drop(columns="dialect") if is_blank else table


def speakers_from_files(rows: pd.DataFrame, sheet: pd.DataFrame | None) -> pd.Series:
    """The speaker whom the sheet gives the file, else ELAN's participant, else the file's stem."""
    owners: dict[str, set[str]] = {}
    suffixes = {*AUDIO, *(Path(path).suffix.lower() for path in rows["path"].unique())}
    if sheet is not None:
        for column in sheet.columns.intersection(["speaker", *_FILE_COLUMNS]):
            for name, speaker in zip(sheet[column], sheet["speaker"], strict=True):
                file = PureWindowsPath(name)
                stem = file.stem if file.suffix.lower() in suffixes else file.name
                owners.setdefault(label_key(stem), set()).add(speaker)
    stems = {path: Path(path).stem for path in rows["path"].unique()}
    listed = {}
    for path, stem in stems.items():
        speakers = sorted(owners.get(label_key(stem), ()))
        if len(set(map(label_key, speakers))) > 1:
            raise InputError(
                f"The table of speakers gives {path} to {listing(speakers)}. Tell them apart "
                "with {speaker} in --tier or --pattern."
            )
        listed[path] = speakers[0] if speakers else ""
    names = relabel(rows["path"], listed)
    if "participant" in rows:
        names = names.mask(names == "", rows["participant"])
    return names.mask(names == "", relabel(rows["path"], stems))


def id_fields(template: str | None) -> list[str]:
    return [column_key(name) for name in _FIELD.findall(template or "")]


def compose_ids(rows: pd.DataFrame, template: str) -> pd.Series:
    """`--speaker-id` filled in for each row; blank where one of its fields is."""
    fields = id_fields(template)
    if not fields or not set(fields) <= set(rows):
        raise InputError(
            f"--speaker-id {template!r} must name columns in braces, as in '{{site}}-{{speaker}}'. "
            f"The columns are: {listing(list(rows), 30)}."
        )
    ids = pd.Series("", index=rows.index, dtype="str")
    for index, part in enumerate(_FIELD.split(template)):
        ids = ids + (rows[column_key(part)] if index % 2 else part)
    return ids.mask((rows[fields] == "").any(axis=1), "")


def join_sheet(
    rows: pd.DataFrame,
    sheet: pd.DataFrame,
    source: Path,
    template: str | None,
    findings: Findings,
    unclear: dict[int, str],
) -> tuple[pd.DataFrame, pd.Series]:
    """Rows with their speakers' columns, and which rows the sheet knows. The sheet overrules.

    A fault in the sheet, such as an `unclear` row, matters only where its speaker is imported.
    """
    fields = id_fields(template)
    keys = ["speaker", *(f for f in fields if f != "speaker" and f in rows and f in sheet)]
    sheet = sheet[sheet["speaker"] != ""]
    sheet = sheet.drop(columns=[*ROW_COLUMNS, *_FILE_COLUMNS, "label"], errors="ignore")
    sheet_keys, row_keys = _keys(sheet, keys), _keys(rows, keys)
    if template and fields and set(fields) <= set(rows):  # the sheet may hold the composed ids
        composed = _keys(rows.assign(speaker=compose_ids(rows, template)), keys)
        row_keys = composed.where(composed.isin(sheet_keys), row_keys)
    is_used = sheet_keys.isin(row_keys.unique())
    for number in sheet.index[is_used].intersection(list(unclear)):
        findings.refuse(unclear[number])
    people = _one_row_each(sheet[is_used], sheet_keys[is_used], source, findings)
    known = row_keys.isin(people.index)

    strangers = rows["speaker"][~known].unique().tolist()
    unused = sheet["speaker"][~is_used]
    findings.name(f"Speakers who are not in {source}", sorted(strangers))
    findings.name(
        f"Rows of {source} without a recording",
        [f"{name} (row {n})" for n, name in unused.items()],
        _SHEET_ROWS_SHOWN,
    )
    if {name.lstrip("0") for name in strangers} & {name.lstrip("0") for name in unused}:
        findings.notices.append(
            "Some of these ids differ only in leading zeros, which spreadsheets drop. Format the "
            "column as text and type them again."
        )
    joined = {}
    for name in people.columns.drop(keys):
        given = row_keys.map(people[name]).astype("str").fillna("")
        if name in rows:
            differ = (given != "") & (rows[name] != "")
            differ &= _comparable(given, name) != _comparable(rows[name], name)
            overruled = sorted(rows["speaker"][differ].unique())
            findings.name(f"{source} overrules the {name} of", overruled)
            given = given.mask(given == "", rows[name])
        joined[name] = given
    return rows.assign(**joined), known


def _keys(table: pd.DataFrame, columns: list[str]) -> pd.Series:
    keys = label_keys(table[columns[0]])
    for name in columns[1:]:
        keys = keys + "\n" + label_keys(table[name])
    return keys


def _comparable(cells: pd.Series, name: str) -> pd.Series:
    return genders(cells) if name == "gender" else label_keys(cells)


def _one_row_each(
    sheet: pd.DataFrame, keys: pd.Series, source: Path, findings: Findings
) -> pd.DataFrame:
    """A sheet may have a row a recording. What differs between a speaker's rows is left blank."""
    people = sheet.mask(sheet == "").groupby(keys).first()
    for name in sheet.columns.drop("speaker"):
        values = _comparable(sheet[name], name)
        counts = values.mask(values == "").groupby(keys).nunique()
        torn = counts.index[counts > 1]
        people.loc[torn, name] = ""
        if name not in _ONE_EACH:
            speakers = people.loc[torn, "speaker"].tolist()
            findings.name(f"Left blank, as rows of {source} differ in the {name} of", speakers, 5)
            continue
        advice = SPEAKER_ID_ADVICE.format(column="site" if "site" in sheet else "dialect")
        for _, group in sheet[keys.isin(torn)].groupby(keys):
            findings.refuse(
                f"{source}, {row_list(group.index.tolist())}: speaker {group['speaker'].iloc[0]} "
                f"has the {name}s {listing(list(group[name]))}. {advice}, with that field in "
                f"--pattern too. `--column {name}=` ignores the column."
            )
    return people
