import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soxr

from farm.commands import main
from farm.corpus import inspection, memo
from farm.corpus.audio import read_utterances
from farm.corpus.copies import recordings, search
from farm.corpus.copies.fingerprints import Fingerprinter, fingerprint
from farm.corpus.copies.waveforms import Verdict, compare
from farm.corpus.load import examine_corpus, load_corpus
from farm.corpus.synthetic import SIZES, write_corpus
from farm.errors import InputError
from tests.corpus.builders import noise, speech, write_audio, write_rows

ENCODINGS = [
    ("wav", 16_000, {}),
    ("wav", 8000, {"subtype": "ULAW"}),
    ("flac", 44_100, {}),
    ("mp3", 22_050, {}),
    ("ogg", 48_000, {"subtype": "OPUS"}),
]


@pytest.fixture(scope="module")
def voices():
    return [speech(seed, 8) for seed in range(4)]


@pytest.fixture
def load(tmp_path, voices):
    """Rows of path, speaker, start, end and channel, from row 4, below two bystanders."""
    for name, samples in zip("abcd", voices, strict=True):
        write_audio(tmp_path / f"{name}.wav", samples)

    def load(*rows, **options):
        table = [["path", "speaker", "dialect", "start", "end", "channel"]]
        table += [["c.wav", "cia", "x"], ["d.wav", "dag", "y"]]
        table += [[path, speaker, "x", *rest] for path, speaker, *rest in rows]
        return load_corpus(write_rows(tmp_path / "m.csv", table), skip_bad=True, **options)

    return load


def linked(corpus):
    names = corpus.speakers.get("shared_recording", pd.Series(dtype="str"))
    return sorted(sorted(people) for name, people in names.groupby(names).groups.items() if name)


def test_nearly_the_same_span_under_two_speakers_is_refused(load):
    message = r"100% of the audio of speaker ann \(row 4, a.wav\) is also under bo \(row 5, a.wav"
    with pytest.raises(InputError, match=f"(?s)1 problem .*{message}"):
        load(["a.wav", "ann", 0, 8], ["a.wav", "bo", 0.01, 8], columns={"shared_recording": ""})


def test_most_means_over_half_of_all_a_speakers_audio(load):
    rows = [["a.wav", "ann", 0, 8], ["a.wav", "bo", 1, 2], ["a.wav", "bo", 1.5, 3]]
    assert linked(load(*rows, ["b.wav", "bo", 0, 2.1])) == [["ann", "bo"]]
    with pytest.raises(InputError, match=r"51% of the audio of speaker bo \(rows 5, 6, a.wav"):
        load(*rows, ["b.wav", "bo", 0, 1.9])


@pytest.mark.parametrize(("suffix", "rate", "options"), ENCODINGS)
@pytest.mark.parametrize("kept", [slice(1234, -4321), slice(777, 7777)], ids=["speech", "word"])
def test_an_altered_copy_is_refused(tmp_path, load, voices, suffix, rate, options, kept):
    copy = soxr.resample(-0.3 * voices[0][kept], 16_000, rate)
    write_audio(tmp_path / f"copy.{suffix}", copy, rate, **options)
    with pytest.raises(InputError, match=rf"bo \(row 5, copy.{suffix}\)") as error:
        load(["a.wav", "ann"], [f"copy.{suffix}", "bo"])
    assert "ann (row 4, a.wav)" in str(error.value)


def test_one_copied_word_among_a_speakers_own_links_them(tmp_path, load, voices):
    write_audio(tmp_path / "word.mp3", voices[0][777:7777])
    corpus = load(["a.wav", "ann"], ["b.wav", "bo"], ["word.mp3", "bo"])
    assert linked(corpus) == [["ann", "bo"]]


def test_a_copy_with_parts_cut_out_is_refused(tmp_path, load, voices):
    parts = [voices[0][first : first + 22_222] for first in range(0, 120_000, 30_001)]
    write_audio(tmp_path / "edited.mp3", np.concatenate(parts))
    with pytest.raises(InputError, match=r"bo \(row 5, edited.mp3"):
        load(["a.wav", "ann"], ["edited.mp3", "bo"])


@pytest.mark.parametrize("other", ["a.wav", "renamed.wav", "copy.mp3"])
def test_the_halves_of_one_recording_are_linked(tmp_path, load, voices, other):
    shutil.copy(tmp_path / "a.wav", tmp_path / "renamed.wav")
    write_audio(tmp_path / "copy.mp3", voices[0])
    corpus = load(["a.wav", "ann", 0, 4.5], [other, "bo", 4, 8])
    assert corpus.speakers["shared_recording"].tolist() == ["a.wav", "a.wav", "", ""]
    assert "each set stays in one fold: ann, bo (a.wav)" in corpus.notices[0]


def test_clips_that_overlap_at_their_ends_are_linked(tmp_path, load, voices):
    write_audio(tmp_path / "1.wav", voices[0][:72_000])
    write_audio(tmp_path / "2.wav", voices[0][56_123:])
    assert linked(load(["1.wav", "ann"], ["2.wav", "bo"])) == [["ann", "bo"]]


def test_a_recorded_question_links_only_those_whose_rows_hold_it(tmp_path, load, voices):
    for name, answer in zip("ab", voices, strict=False):
        write_audio(tmp_path / f"{name}.wav", np.append(speech(5, 6), answer))
    assert linked(load(["a.wav", "ann"], ["b.wav", "bo"])) == [["ann", "bo"]]
    assert linked(load(["a.wav", "ann", 5.9], ["b.wav", "bo", 5.9])) == []
    assert linked(load(["a.wav", "ann"], ["b.wav", "bo", 6])) == []


def test_links_are_transitive_and_can_be_waived(load):
    rows = [["a.wav", "ann", 0, 4], ["a.wav", "bo", 4, 8], ["b.wav", "bo", 0, 4]]
    rows.append(["b.wav", "eva", 4, 8])
    assert linked(load(*rows)) == [["ann", "bo", "eva"]]
    waived = load(*rows, columns={"Shared recording": ""})
    assert "shared_recording" not in waived.speakers
    assert "lets folds part them" in waived.notices[0]


def test_a_user_may_name_further_links(tmp_path, load):
    table = pd.DataFrame({"path": [tmp_path / f"{name}.wav" for name in "abcd"]})
    table = table.assign(speaker=list("abcd"), shared_recording=["day 1", "day 1", "day 2", ""])
    names = load_corpus(table, needs="speaker").speakers["shared_recording"]
    assert names.tolist() == ["day 1", "day 1", "", ""]


def test_a_channel_each_is_a_shared_recording_and_no_copy(tmp_path, load, voices):
    sides = np.transpose(voices[:2]) @ [[1, 0.2], [0.2, 1]]
    write_audio(tmp_path / "call.wav", sides)
    corpus = load(["call.wav", "ann", "", "", 1], ["call.wav", "bo", "", "", 2])
    assert linked(corpus) == [["ann", "bo"]]


def test_a_speakers_own_copy_links_nobody(tmp_path, load, voices):
    write_audio(tmp_path / "copy.mp3", voices[0])
    assert "shared_recording" not in load(["a.wav", "ann"], ["copy.mp3", "ann"]).speakers


@pytest.mark.parametrize("common", ["jingle", "noise", "silence"])
def test_what_all_recordings_have_in_common_links_nobody(tmp_path, load, voices, common):
    for name, samples in zip("ab", voices, strict=False):
        room = noise(9, 10)
        room *= 0.5 * samples.std() / room.std()
        heard = {
            "jingle": np.append(speech(5, 1.5), samples),
            "noise": np.pad(samples, (32_000, 0)) + room,
            "silence": np.pad(samples, 160_000),
        }
        write_audio(tmp_path / f"{name}.wav", heard[common])
    assert linked(load(["a.wav", "ann"], ["b.wav", "bo"])) == []


def looped(samples, ratio):
    """With a noise under it, `ratio` dB weaker, that sounds for 0.7 s of every second."""
    loop = np.resize(np.pad(noise(9, 0.7), (0, 4800)), len(samples))
    loop = np.convolve(loop, np.hanning(12), "same")
    return 0.5 * (samples + loop * samples.std() / loop.std() * 10 ** (-ratio / 20))


def with_pauses(samples):
    return np.concatenate([np.pad(part, (0, 16_000)) for part in np.array_split(samples, 8)])


@pytest.mark.parametrize("ratio", [5, 0])
def test_one_noise_under_different_speech_is_no_copy(tmp_path, load, voices, ratio):
    for name, samples in zip("ab", voices, strict=False):
        write_audio(tmp_path / f"{name}.wav", looped(with_pauses(samples), ratio))
    assert linked(load(["a.wav", "ann"], ["b.wav", "bo"])) == []


def test_a_copy_is_found_among_recordings_with_one_noise(tmp_path, load, voices):
    noisy = [looped(with_pauses(samples), 5) for samples in voices]
    for name, samples in zip("abcd", noisy, strict=True):
        write_audio(tmp_path / f"{name}.wav", samples)
    parts = [noisy[0][first : first + 22_222] for first in range(0, 240_000, 30_001)]
    write_audio(tmp_path / "edited.mp3", np.concatenate(parts))
    with pytest.raises(InputError, match=r"(?s)1 problem .*eva \(row 6, edited.mp3") as error:
        load(["a.wav", "ann"], ["b.wav", "bo"], ["edited.mp3", "eva"])
    assert "ann (row 4" in str(error.value)
    assert "bo (" not in str(error.value)


def test_a_jingle_that_outlasts_the_word_after_it_is_no_copy(tmp_path, load, voices):
    for name, samples in zip("ab", voices, strict=False):
        write_audio(tmp_path / f"{name}.wav", np.append(speech(5, 1.5), samples[777:7777]))
    assert linked(load(["a.wav", "ann"], ["b.wav", "bo"])) == []


def test_a_loud_noise_that_sets_the_phases_makes_no_copy():
    time = np.arange(24_000) / 16_000
    room = noise(9, 1.5)
    one, other = (room + 0.1 * np.sin(2 * np.pi * hertz * time) for hertz in (130, 210))
    assert compare(one, other, is_brief=False) == Verdict.DIFFERENT
    assert compare(one, np.diff(one), is_brief=False) == Verdict.COPY


def test_takes_that_are_all_but_equal_are_no_copies(tmp_path, monkeypatch):
    design = replace(SIZES["thesis"], speakers=150, words=("lär",), continuous_share=0, null=True)
    rows = load_corpus(write_corpus(tmp_path, replace(design, pause=0))).utterances
    paths = [write_audio(tmp_path / f"{n}.wav", x) for n, x in enumerate(read_utterances(rows))]
    table = rows.assign(path=paths)[["path", "speaker", "dialect"]]
    assert linked(load_corpus(table)) == []
    monkeypatch.setattr(recordings, "_compare", lambda pairs, _: [Verdict.COPY] * len(pairs))
    assert linked(examine_corpus(table[1:])[0])  # fingerprints alone would be fooled


@pytest.mark.parametrize("name", ["dutch-words", "mandarin-sentences"])
def test_real_speakers_who_say_the_same_words_are_no_copies(test_data, name):
    corpus = load_corpus(test_data / "corpora" / name / "manifest.csv", needs="speaker")
    assert "shared_recording" not in corpus.speakers


def test_a_second_check_searches_and_decodes_nothing(tmp_path, load, voices, monkeypatch):
    write_audio(tmp_path / "copy.mp3", voices[0])
    rows = [["a.wav", "ann", 0, 3], ["copy.mp3", "bo", 5, 8]]
    load(*rows)
    for module, name in [(search, "common_stretches"), (inspection, "open_recording")]:
        monkeypatch.setattr(module, name, None)
    assert linked(load(*rows[::-1])) == [["ann", "bo"]]


def test_copies_are_found_when_nothing_can_be_cached(tmp_path, load, voices, monkeypatch):
    monkeypatch.setattr(memo, "remember", lambda entries: None)
    write_audio(tmp_path / "copy.mp3", voices[0])
    with pytest.raises(InputError, match="is also under"):
        load(["a.wav", "ann"], ["copy.mp3", "bo"])


def test_a_fingerprint_does_not_depend_on_the_blocks(voices):
    fingerprinter = Fingerprinter(16_000)
    for block in np.split(voices[0], [100, 5000, 5001, 77_777]):
        fingerprinter.add(block, False)
    fingerprinter.add(voices[0][:0], True)
    assert np.array_equal(fingerprinter.fingerprint(), fingerprint(voices[0], 16_000))


def test_one_tape_for_everyone_stops_with_a_way_out_that_works(tmp_path, capsys):
    write_audio(tmp_path / "tape.wav", noise(0, 6))
    rows = [["tape.wav", f"s{n}", "xy"[n % 2], n, n + 1] for n in range(6)]
    header = ["path", "speaker", "dialect", "start", "end"]
    command = ["corpus", "check", str(write_rows(tmp_path / "m.csv", [header, *rows]))]
    assert main(command) == 2
    assert "pass --column shared_recording=" in capsys.readouterr().out
    assert main([*command, "--column", "shared_recording="]) == 0
