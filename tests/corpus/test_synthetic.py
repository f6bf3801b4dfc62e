from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

from farm.corpus.synthetic import SIZES, WORDS, Design, demo_manifest, planted, write_corpus
from farm.corpus.synthetic import writing as writing_module
from farm.corpus.synthetic.population import speakers
from farm.errors import InputError

TINY = SIZES["tiny"]
SMALLEST = Design(dialects=2, sites=2, speakers=2, words=("lär",), continuous_seconds=0)


def clips(manifest, word):
    for row in pd.read_csv(manifest).query("word == @word").itertuples():
        samples, rate = soundfile.read(manifest.parent / row.path)
        yield row, samples[round(row.start * rate) : round(row.end * rate)]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_the_tiny_corpus_has_the_promised_shape(tiny_manifest):
    table = pd.read_csv(tiny_manifest, keep_default_na=False)
    assert table[["dialect", "site", "speaker"]].nunique().tolist() == [3, 6, 18]
    assert set(table["word"]) == {"", *TINY.words}
    assert table.drop_duplicates("speaker").groupby(["dialect", "gender"]).size().eq(3).all()
    for path, end in table.groupby("path")["end"].max().items():
        assert soundfile.info(tiny_manifest.parent / path).duration == pytest.approx(end)


def test_the_thesis_size_has_swedias_shape(tmp_path):
    design = SIZES["thesis"]
    people = pd.DataFrame(speakers(design))
    assert (len(WORDS), len(people), people["site"].nunique()) == (43, 540, 44)
    assert (~people["skips"]).groupby(people["dialect"]).mean().min() > 0.3
    table = pd.read_csv(
        write_corpus(tmp_path, replace(design, words=("kaka",), continuous_share=0))
    )
    assert 1300 < len(table) < 1500
    assert 0.55 < (table["end"] - table["start"]).mean() < 0.7


def test_a_seed_fixes_every_byte(tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        write_corpus(tmp_path / name, replace(SMALLEST, seed=seed))
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert contents(tmp_path / "a/audio") != contents(tmp_path / "c/audio")


def test_a_word_sounds_the_same_whichever_others_are_made(tiny_manifest, tmp_path):
    fewer = write_corpus(tmp_path, replace(TINY, words=("kaka", "disk")))
    for (_, one), (_, other) in zip(
        clips(fewer, "kaka"), clips(tiny_manifest, "kaka"), strict=True
    ):
        np.testing.assert_array_equal(one, other)


def test_praat_hears_the_planted_formants(tmp_path, require):
    praat = require("parselmouth")
    design = Design(words=("lär",), speakers=112, continuous_share=0)
    heard = []
    for row, samples in clips(write_corpus(tmp_path, design), "lär"):
        if row.gender == "m":
            track = praat.Sound(samples, 16_000).to_formant_burg(maximum_formant=5000)
            middle = len(samples) / 32_000
            heard.append((row.dialect, *(track.get_value_at_time(n, middle) for n in (1, 2))))
    medians = pd.DataFrame(heard, columns=["dialect", "f1", "f2"]).groupby("dialect").median()
    targets = planted(design).set_index("dialect").loc[medians.index, ["f1", "f2"]]
    np.testing.assert_allclose(medians, targets, rtol=0.08)


def test_the_null_corpus_plants_nothing():
    spread = planted(replace(TINY, null=True)).drop(columns="dialect").groupby("word").nunique()
    assert spread.eq(1).all(axis=None)
    assert planted(TINY).groupby("word")["f1"].nunique().to_dict() == {
        "dörr": 3, "flytta": 3, "kaka": 3, "lär": 3, "disk": 1
    }  # fmt: skip


def test_many_dialects_at_another_rate_in_stereo(tmp_path):
    design = replace(SMALLEST, dialects=20, sites=20, speakers=20, rate=44_100, channels=2)
    manifest = write_corpus(tmp_path, design)
    table = pd.read_csv(manifest)
    info = soundfile.info(tmp_path / table["path"].iloc[-1])
    assert (table["dialect"].nunique(), info.samplerate, info.channels) == (20, 44_100, 2)
    assert info.duration == pytest.approx(table["end"].iloc[-1])


def test_an_interrupted_corpus_has_no_manifest_and_is_finished_later(tmp_path, monkeypatch):
    write_speaker = writing_module._write_speaker

    def stop_at_the_second(folder, speaker, design):
        if speaker.number == 1:
            raise KeyboardInterrupt
        return write_speaker(folder, speaker, design)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing_module, "_write_speaker", stop_at_the_second)
        write_corpus(tmp_path / "broken", SMALLEST)
    assert not (tmp_path / "broken/manifest.csv").exists()
    write_corpus(tmp_path / "broken", SMALLEST)
    write_corpus(tmp_path / "whole", SMALLEST)
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_the_demo_is_made_once(tmp_path):
    audio = demo_manifest().parent / "audio/s001.wav"
    made = audio.stat().st_mtime_ns
    assert demo_manifest().is_relative_to(tmp_path / "farm-home")
    assert audio.stat().st_mtime_ns == made


def test_other_files_are_never_overwritten(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    write_corpus(tmp_path / "made", SMALLEST)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="would be overwritten"):
        write_corpus(tmp_path, SMALLEST)
    with pytest.raises(InputError, match="another synthetic corpus"):
        write_corpus(tmp_path / "made", replace(SMALLEST, seed=1))
    assert contents(tmp_path) == before


def test_every_fault_of_a_design_is_named():
    with pytest.raises(InputError, match=r"speakers must be from 28.*cannot say hej"):
        Design(speakers=5, words=("hej",))
