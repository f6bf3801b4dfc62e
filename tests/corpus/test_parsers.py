import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farm.corpus.findings import Findings
from farm.corpus.importing.kaldi import read_kaldi
from farm.corpus.importing.patterns import Pattern
from farm.corpus.importing.swedia import REGIONS, parse_labels, read_regions
from farm.corpus.importing.tiers import read_annotation
from farm.errors import InputError
from tests.corpus.builders import write_textgrid

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
names = st.text("abåÖ07.+([$", min_size=1, max_size=6)


def praat_tiers(parselmouth, path):
    call, grid = parselmouth.praat.call, parselmouth.read(str(path))
    queries = ("Get start time of interval", "Get end time of interval", "Get label of interval")
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        if call(grid, "Is interval tier", tier):
            numbers = range(1, call(grid, "Get number of intervals", tier) + 1)
            found = [[call(grid, query, tier, number) for query in queries] for number in numbers]
            intervals = [(start, end, text.strip()) for start, end, text in found if text.strip()]
            yield call(grid, "Get tier name", tier), intervals


def test_public_textgrids_are_read_as_praat_reads_them(test_data, require):
    paths = sorted((test_data / "formats/textgrid").rglob("*.TextGrid"))
    assert len(paths) == 16
    for path in paths:
        ours = [(tier.name, tier.intervals) for tier in read_annotation(path).tiers]
        assert ours == list(praat_tiers(require("parselmouth"), path)), path


@pytest.mark.parametrize("version", ["2.7", "3.0"])
def test_public_elan_files_lose_no_label_and_invent_no_time(test_data, version):
    path = test_data / f"formats/eaf/pympi/sample_{version}.eaf"
    root = ET.parse(path).getroot()
    times = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    for tier, element in zip(read_annotation(path).tiers, root.iter("TIER"), strict=True):
        labels = [value for value in element.iter("ANNOTATION_VALUE") if (value.text or "").strip()]
        assert len(tier.intervals) + tier.untimed == len(labels)
        slots = [
            (times[aligned.get("TIME_SLOT_REF1")], times[aligned.get("TIME_SLOT_REF2")])
            for aligned in element.iter("ALIGNABLE_ANNOTATION")
        ]
        timed = sorted(
            (int(start) / 1000, int(end) / 1000) for start, end in slots if start and end
        )
        assert [interval[:2] for interval in tier.intervals] == timed


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_a_textgrid_cut_anywhere_is_refused(tmp_path, form):
    path = tmp_path / "a.TextGrid"
    write_textgrid(path, {"a": [(0, 1, "x"), (1, 2, "y")], "b": [(0, 2, "z")]}, form)
    text = path.read_text().rstrip()
    for length in range(len(text)):
        path.write_text(text[:length])
        with pytest.raises(InputError, match=r"a\.TextGrid"):
            read_annotation(path)
    path.write_text(text)
    assert [len(tier.intervals) for tier in read_annotation(path).tiers] == [2, 1]


@seeded
@given(st.lists(st.tuples(names, st.booleans())), st.sampled_from("#x"), st.sampled_from(" \t"))
def test_a_swedia_label_starts_its_word(labels, closer, gap):
    lines, words, unclosed = ["signal a", "color 121", "#"], [], []
    for second, (label, is_closed) in enumerate(labels):
        lines.append(f"  {second}.25{gap}121{gap}{label} ")
        if is_closed:
            lines.append(f"  {second}.75{gap}-1{gap}{closer}")
            words.append((second + 0.25, second + 0.75, label))
        else:
            unclosed.append(len(lines))
    assert parse_labels("\n".join(lines)) == (words, unclosed)


def test_the_built_in_regions_are_the_thesiss():
    regions = read_regions(REGIONS).values()
    assert len({region["site"] for region in regions}) == 44
    assert len({region["dialect"] for region in regions}) == 7


@seeded
@given(names, names, names, names)
def test_a_pattern_recovers_what_a_path_was_made_from(dialect, speaker, word, take):
    pattern = Pattern("{Dialect}\\{speaker}/{speaker} ({word})_*.wav", "--pattern")
    path = f"/data/{dialect}/{speaker}/{speaker} ({word})_{take}.WAV"
    assert pattern.match(path) == {"dialect": dialect, "speaker": speaker, "word": word}
    assert pattern.match(path.replace(" (", "x (")) is None


def test_a_name_that_fits_in_two_ways_is_not_guessed():
    with pytest.raises(InputError, match=r"'a' or 'a_b'.*\{word-\}"):
        Pattern("{word}_*", "--pattern").match("a_b_1")
    for text, word in [
        ("{word-}_*", "a"),
        ("{word+}_*", "a_b"),
        ("*_{word-}", "1"),
        ("*_{word+}", "b_1"),
    ]:
        assert Pattern(text, "--pattern").match("a_b_1") == {"word": word}
    assert Pattern("{a}_{b-}", "--pattern").match("x_y_z") == {"a": "x_y", "b": "z"}


@seeded
@given(
    st.dictionaries(names, st.tuples(names, names, st.integers(0, 99)), min_size=1),
    st.sampled_from([" ", "\t", "  "]),
)
def test_any_kaldi_folder_is_read_back(tmp_path_factory, utterances, gap):
    folder = tmp_path_factory.mktemp("kaldi")
    files = {
        "wav.scp": [(tape, f"my audio/{tape}.wav") for tape, _, _ in utterances.values()],
        "segments": [(key, tape, start, -1) for key, (tape, _, start) in utterances.items()],
        "utt2spk": [(key, speaker) for key, (_, speaker, _) in reversed(utterances.items())],
        "utt2lang": [(key, f"{speaker} x") for key, (_, speaker, _) in utterances.items()],
    }
    for name, lines in files.items():
        text = "".join(gap.join(map(str, line)) + "\r\n" for line in lines)
        (folder / name).write_text(text, "utf-8")
    rows = read_kaldi(folder, Findings())
    assert [
        (Path(r.path).name, r.speaker, r.dialect, r.start, r.end) for r in rows.itertuples()
    ] == [
        (f"{tape}.wav", speaker, f"{speaker} x", str(start), "")
        for tape, speaker, start in utterances.values()
    ]
