"""Which files an import takes, and what it says of the others."""

import json
import os
import subprocess
import sys

import av
import numpy as np
import pytest

from farm.corpus.annotations import Tier, informant_tier, textgrid_text, write_textgrid
from farm.corpus.tables import read_table
from tests.corpus.builders import noise, write_rows
from tests.corpus.importing.files import document, media, record, referring, sheet, values

WORDS = ["--tier", "words", "--as", "words"]


def film(path, codec):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=48_000, layout="mono")
        samples = noise(0, 1.0, 48_000).astype(np.float32)[None]
        frame = av.AudioFrame.from_ndarray(samples, format="flt", layout="mono")
        frame.sample_rate = 48_000
        container.mux([*stream.encode(frame), *stream.encode(None)])


def test_videos_are_recordings_and_every_other_file_is_listed(tmp_path, run):
    record(tmp_path, "c/N/a/x.wav", "c/N/.b/x.wav", "c/unfit.wav")
    film(tmp_path / "c/N/a/x.mov", "aac")
    film(tmp_path / "c/N/b/x.webm", "libopus")
    film(tmp_path / "c/S/c/x.mp4", "aac")
    others = ["N/a/x.lab", "N/notes.txt", "S/c/mute.mp4"]
    for name in others:
        (tmp_path / "c" / name).write_text("not sound")
    rows, said = run("c", "--pattern", "{dialect}/{speaker}/x")
    assert list(rows["path"]) == ["../c/N/a/x.wav", "../c/N/b/x.webm", "../c/S/c/x.mp4"]
    for name in [*others, "N/.b", "unfit.wav", "N/a/x.mov"]:
        assert said.count(f"c/{name}") == 1
    assert values(run("c", "--pattern", "{speaker}/*.webm")[0], "speaker") == [("b",)]
    assert "notes.txt" in run("c/N", "--pattern", "{speaker}.flac")[1]
    assert (
        "no row is left (1): c/S/c/x.mp4"
        in run("c", "--pattern", "{dialect}/{speaker}/x", "--label-map", "S=")[1]
    )


def test_a_long_list_of_files_goes_beside_the_manifest(tmp_path, run):
    record(tmp_path, "c/a.wav")
    for number in range(250):
        (tmp_path / f"c/{number}.txt").touch()
    assert "out/m-passed-over.csv lists all 250" in run("c")[1]
    assert len(read_table(tmp_path / "out/m-passed-over.csv", ["passed_over"])) == 250
    (tmp_path / "out/m-passed-over.csv").write_text("mine")
    run("c")
    assert (tmp_path / "out/m-passed-over.csv").read_text() == "mine"


def test_elan_with_a_video_two_recordings_and_a_faulty_tier(tmp_path, run):
    record(tmp_path, "c/anna.wav", "c/room.wav")
    film(tmp_path / "c/tape.mp4", "aac")
    text = document(referring("a3", "a9", "x"), media("room.wav", 5000) + media("anna.wav"))
    (tmp_path / "c/anna.eaf").write_text(text, "utf-8")
    (tmp_path / "c/b.eaf").write_text(document(links=media("tape.mp4", 100, "video/mp4")), "utf-8")
    rows, said = run("c", *WORDS)
    assert values(rows[rows["word"] == "sol"], "path", "start", "end") == [
        ("../c/anna.wav", "0.2", "0.6"),
        ("../c/tape.mp4", "0.3", "0.7"),
    ]
    assert "room.wav" in said
    assert "tier 'notes': annotation a3 refers to a9" in run("c", "--tier", "notes")[1]


def test_negative_times_are_cut_at_zero(tmp_path, run):
    record(tmp_path, "a.wav")
    text = textgrid_text([Tier("words", [(0, 0.25, "gone"), (0.25, 1, "hus")])])
    (tmp_path / "a.TextGrid").write_text(
        text.replace("= 0.25", "= -0.2").replace("= 0.0 ", "= -1 ")
    )
    rows, said = run(".", *WORDS)
    assert values(rows, "word", "start", "end") == [("hus", "0.0", "1.0")]
    assert "Cut at 0 s" in said
    assert "before 0 s" in said


def test_corrected_segments_come_back_without_options(tmp_path, run):
    record(tmp_path, "tapes/N/1.wav", "tapes/S/1.wav")
    interviewer = Tier("interviewer", [(0, 0.1, "speech")])
    speech = Tier(informant_tier("speech", "anna", 2), [(0.1, 0.9, "speech")])
    words = Tier(informant_tier("words", "bo"), [(0.1, 0.4, "hus"), (0.5, 0.9, "sol?")])
    write_textgrid(tmp_path / "cut/N/1.TextGrid", [interviewer, speech])
    write_textgrid(tmp_path / "cut/S/1.TextGrid", [words, interviewer])
    expected = [
        ("../tapes/N/1.wav", "anna", "2", "", "0.1", "0.9"),
        ("../tapes/S/1.wav", "bo", "", "hus", "0.1", "0.4"),
    ]
    columns = "path", "speaker", "channel", "word", "start", "end"
    rows, said = run("tapes", "cut")
    assert values(rows, *columns) == expected
    assert "to be reviewed" in said
    manifest = [["path", "speaker", "dialect", "start"]]
    manifest += [["../tapes/N/1.wav", "anna", "N", "0"], ["../tapes/S/1.wav", "bo", "S", "0"]]
    write_rows(tmp_path / "cut/manifest.csv", manifest)
    for sources in (["cut"], ["cut", "tapes"]):
        rows, _ = run(*sources)
        assert values(rows, *columns) == expected
        assert list(rows["dialect"]) == ["N", "S"]


def test_places_splits_and_other_columns_need_no_dialect(tmp_path, run):
    record(tmp_path, "c/a.wav", "c/b.wav")
    header = ["speaker", "Lat", "Lon", "split", "Born", "dialect"]
    people = [["a", "52,5", "5.25", "train", "1950"], ["b", "53", "-6", "test", ""]]
    columns = "speaker", "latitude", "longitude", "split", "born"
    for width in (5, 6):
        rows, said = run("c", "--speakers", sheet(tmp_path, *people, header=header[:width]))
        assert values(rows, *columns) == list(map(tuple, people))
        assert "dialect" not in rows
        assert "without dialects" in said
    rows, said = run(
        "c", "--speakers", sheet(tmp_path, [*people[0], "N"], people[1], header=header)
    )
    assert values(rows, "speaker", "dialect") == [("a", "N"), ("b", "")]
    assert "needs dialects" in run("c", "--min-speakers", 2)[1]
    assert run("c", "--speakers", sheet(tmp_path, "xN"))[0] is None
    torn = sheet(tmp_path, ["a", "train"], ["a", "test"], header=["speaker", "split"])
    assert "has the splits train, test" in run("c", "--speakers", torn)[1]


def test_only_the_sheets_imported_rows_need_to_be_sound(tmp_path, run):
    record(tmp_path, "c/a.wav")
    absent = [[f"speaker{number}", "S"] for number in range(300)]
    people = sheet(tmp_path, "aN", ["b", "Holland", " North"], "cN", "cS", *absent)
    rows, said = run("c", "--speakers", people)
    assert values(rows, "speaker", "dialect") == [("a", "N")]
    assert len(said) < 600
    record(tmp_path, "c/b.wav")
    assert "row 3: 3 cells under a header of 2" in run("c", "--speakers", people)[1]


def test_kaldi_counts_channels_from_zero(tmp_path, run):
    (tmp_path / "wav.scp").write_text("r call.wav\nq uncut.wav\n")
    (tmp_path / "utt2spk").write_text("u a\nv b\nw c\n")
    (tmp_path / "segments").write_text("u r 0 1 0\nv r 1 -1 1\nw r 0 1\n")
    assert values(run(".")[0], "speaker", "channel") == [("a", "1"), ("b", "2"), ("c", "")]
    assert "segments (1): uncut.wav" in run(".")[1]
    (tmp_path / "segments").write_text("u r 0 1 left\n")
    assert "the line of u" in run(".")[1]


def test_common_voice_spontaneous_speech_and_variants(tmp_path, run):
    def save(*accents):
        rows = [["client_id", "audio_file", "transcription", "accents", "variant", "split"]]
        rows += [
            ["a", "1.mp3", "hi", accents[0], "Y", "test"],
            ["b", "2.mp3", "", accents[1], "Z", ""],
        ]
        write_rows(tmp_path / "ss-corpus-en.tsv", rows, delimiter="\t")

    save("Scottish", "Irish")
    for source in (".", "ss-corpus-en.tsv"):
        rows, said = run(source)
        assert values(rows, "path", "speaker", "dialect") == [
            ("../audios/1.mp3", "a", "Scottish"),
            ("../audios/2.mp3", "b", "Irish"),
        ]
    assert "split" not in rows
    assert "--column dialect=variant" in said
    assert list(run(".", "--column", "dialect=variant")[0]["dialect"]) == ["Y", "Z"]
    save("", "")
    assert list(run(".")[0]["dialect"]) == ["Y", "Z"]


def test_json_lines_with_offsets_and_durations(tmp_path, run):
    entries = [
        {"audio_filepath": "a.wav", "speaker": 7, "offset": n, "duration": 0.5} for n in (0, 1)
    ]
    (tmp_path / "m.json").write_text("\n".join(map(json.dumps, entries)))
    assert values(run("m.json")[0], "path", "speaker", "start", "end") == [
        ("../a.wav", "7", "0.0", "0.5"),
        ("../a.wav", "7", "1.0", "1.5"),
    ]


@pytest.mark.slow
def test_an_ascii_locale(tmp_path):
    record(tmp_path, *(f"c/Skåne/{name}.wav" for name in ("Åsa", "Örjan", "per")))
    record(tmp_path, *(f"c/Närke/{name}.wav" for name in ("bo", "ida", "siv")))
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for arguments in (
        ["import", "c", "--pattern", "{dialect}/{speaker}"],
        ["check", "manifest.csv"],
    ):
        done = subprocess.run(
            [sys.executable, "-m", "farm", "corpus", *arguments],
            cwd=tmp_path,
            env=os.environ | locale,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        assert "Skåne".encode() in done.stdout
    assert len(read_table(tmp_path / "manifest.csv", ["path"])) == 6


def test_numbered_files_of_one_name_are_not_taken_for_two_people(tmp_path, run):
    record(tmp_path, "c/N/anna_1.wav", "c/N/anna_2.wav", "c/N/bo.wav", "c/S/s_1.wav", "c/S/s_2.wav")
    rows, said = run("c", "--pattern", "{dialect}/*.wav")
    assert rows is None
    assert "The files anna_1, anna_2 may be several recordings of one person" in said
    assert run("c", "--pattern", "{dialect}/{speaker}.*")[0]["speaker"].nunique() == 5
    assert set(run("c/N", "--pattern", "{speaker}_*")[0]["speaker"]) == {"anna"}
    assert set(run("c/S", "--pattern", "{dialect}/*.wav")[0]["speaker"]) == {"s_1", "s_2"}
