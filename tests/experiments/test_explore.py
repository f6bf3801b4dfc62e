import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal, stats
from scipy.cluster.hierarchy import fcluster

from farm.commands import main
from farm.corpus.annotations import Tier, read_annotation, write_textgrid
from farm.corpus.load import load_corpus
from farm.corpus.synthetic import Design, planted, write_corpus
from farm.evaluation.folds import make_folds
from farm.experiments.explore import explore
from farm.experiments.study import Study
from farm.explore.statistics import effects, pair_effects, tree
from farm.explore.vowels import vowels_among
from farm.features.phonetics.measures import COLUMNS, Phonetic
from farm.reporting.sections import content_of
from farm.reporting.sections.phonetics import phonetic_sections
from farm.reporting.textgrids import textgrids
from farm.results.exploration import Exploration
from farm.runtime.farm import Farm
from tests.support.studies import study_of

DESIGN = Design(words=("kaka", "leta", "lär", "disk"), continuous_share=0)


def explored(folder, design):
    corpus = load_corpus(write_corpus(folder, design))
    return explore(Study(corpus, make_folds(corpus.speakers), Farm(workers=0)))


def test_it_finds_what_was_planted(tmp_path):
    outcome = explored(tmp_path, DESIGN)
    found = set(outcome.details["findings"][["word", "measure"]].itertuples(index=False))
    targets = planted(DESIGN).set_index(["word", "dialect"]).sort_index()
    heard = outcome.files["speakers.csv"].groupby(["word", "dialect"]).median(numeric_only=True)
    for word in ("kaka", "leta", "lär"):
        for measure in ("f1", "f2", "duration", "pitch_peak"):
            target = targets.loc[word, measure]
            if target.nunique() > 1:
                assert (word, measure) in found
                column = f"{measure}_scaled" if measure in ("f1", "f2") else measure
                assert heard.loc[word, column].corr(target) > 0.75
    assert "disk" not in {word for word, _ in found}
    sections = {section.title: section.items for section in content_of(outcome).sections}
    spaces = sections["Vowel spaces"]
    assert {chart.title for chart in spaces[1:]} == {w for w, m in found if m in ("f1", "f2")}
    assert len({chart.limits for chart in spaces[1:]}) == 1
    assert "disk: pitch" not in {chart.title for chart in sections["Pitch contours"]}


def test_it_finds_nothing_in_the_null_corpus(tmp_path):
    outcome = explored(tmp_path, replace(DESIGN, null=True))
    assert (outcome.details["tests"], len(outcome.details["findings"])) == (24, 0)
    content = content_of(outcome)
    assert content.verdict[0].startswith("None of the 24")
    assert "Pitch contours" not in {section.title for section in content.sections}


def test_a_word_that_best_separates_a_pair_gets_a_chart(tiny_corpus):
    outcome = explore(study_of(tiny_corpus))
    found = outcome.finding(Exploration)
    lone = (found.pairs["measure"] == "f2") & (found.pairs["word"] == "kaka")
    pairs = found.pairs.assign(q=np.where(lone, 0.001, 1))
    found = replace(found, effects=found.effects.assign(q=1.0), pairs=pairs)
    (section,) = phonetic_sections(found)
    assert [chart.title for chart in section.items[1:]] == ["kaka"]


def test_pairs_are_cut_to_each_ones_strongest(tiny_corpus, monkeypatch):
    every = explore(study_of(tiny_corpus)).finding(Exploration)
    monkeypatch.setattr("farm.experiments.explore.MOST_PAIR_ROWS", 7)
    few = explore(study_of(tiny_corpus)).finding(Exploration)
    assert few.pairs.groupby(["dialect", "other"]).size().tolist() == [2, 2, 2]
    assert len(few.best_by_pair) and few.best_by_pair.equals(every.best_by_pair)


def vowel(f1, f2, pitch):
    """0.2 s of pulses through resonators."""
    samples = (np.arange(3200) % (16000 // pitch) == 0).astype(float)
    samples = signal.lfilter([1], [1, -0.95], samples)
    for hertz in (f1, f2, 2900, 3700, 4600):
        radius, angle = 0.985, 2 * np.pi * hertz / 16000
        samples = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], samples)
    return (samples - samples.mean()) / np.ptp(samples)


def test_each_annotated_vowel_is_measured_and_marked(tmp_path):
    """The dialects differ in the weaker vowel alone. One speaker's strong one is no vowel."""
    rows, pause = [], np.zeros(3200)
    for n in range(12):
        weak = vowel(400 + 3 * n, (1000 if n < 6 else 2000) + 5 * n, 100 + 2 * n)
        strong = vowel(*((1500, 2200) if n == 0 else (700 + n % 3, 1300 + n % 4)), 101 + 2 * n)
        samples = np.r_[pause, pause, 0.5 * strong, pause, 0.1 * weak, pause]
        noise = np.random.default_rng(n).normal(0, 1e-4, len(samples))
        soundfile.write(tmp_path / f"s{n}.wav", samples + noise, 16000)
        phones = [(0.4, 0.6, "ˈaː"), (0.6, 0.8, "t"), (0.8, 1.0, "u" if n < 6 else "i")]
        write_textgrid(tmp_path / f"s{n}.TextGrid", [Tier("phones", phones)], 1.2)
        rows.append((tmp_path / f"s{n}.wav", f"s{n}", "ab"[n // 6], "ata", 0.2, 1.2))
    columns = ["path", "speaker", "dialect", "word", "start", "end"]
    outcome = Study(pd.DataFrame(rows, columns=columns), workers=0).explore()
    vowels = outcome.files["vowels.csv"].set_index(["vowel", "speaker"])
    for n in range(12):
        expected = (1000 if n < 6 else 2000) + 5 * n
        assert vowels.loc[("ata, vowel 2", f"s{n}"), "f2"] == pytest.approx(expected, rel=0.05)
    found = outcome.details["findings"]
    assert set(found.loc[found["measure"] == "f2", "word"]) == {"ata, vowel 2"}

    odd = outcome.files["measures.csv"].query("implausible")
    assert odd["speaker"].tolist() == ["s0"] and odd["f1_scaled"].isna().all()
    grids = textgrids(outcome.corpus, content_of(outcome).marks)
    (tmp_path / "ours.TextGrid").write_bytes(grids["textgrids/s0.TextGrid"])
    tiers = {
        tier.name: tier.intervals for tier in read_annotation(tmp_path / "ours.TextGrid").tiers
    }
    ((start, end, label),) = tiers["strongest vowel"]
    assert 0.39 < start < end < 0.61 and label.startswith("IMPLAUSIBLE")
    assert [own[:2] for own in tiers["annotated vowel"]] == [(0.45, 0.55), (0.85, 0.95)]


@pytest.mark.parametrize(
    ("vowels", "others"),
    [
        ("ˈaː ɛi ə ø̃ aj å ʉː y", "t ŋ sil sp j ʃ spn <p:>"),
        ("a ɛ iː", "t uh eh"),
        ("AH", "Y V"),
        ("AA1 IY0 ER0 aw", "Y V HH sil NG"),
        ("a: @ 2: { OY 9 e~", "S N r\\ ? <p:> tS"),
    ],
)
def test_vowels_are_told_from_consonants_in_each_alphabet(vowels, others):
    assert vowels_among({*vowels.split(), *others.split()}) == set(vowels.split())


def table(columns):
    names = pd.MultiIndex.from_product([range(columns.shape[1]), ["f1"]], names=["word", "measure"])
    return pd.DataFrame(columns, columns=names)


def test_the_tests_agree_with_scipy_where_values_are_missing():
    dialects = pd.Series(np.repeat(list("abc"), [9, 5, 7]))
    values = table(np.random.default_rng(0).normal(size=(21, 3)))
    values.iloc[:9] += 1
    values.iloc[[2, 11], 1] = values.iloc[9:, 2] = np.nan
    alone = pd.Series(range(21))
    overall, pairs = effects(values, dialects, alone), pair_effects(values, dialects, alone)
    assert overall["word"].tolist() == [0, 1]
    for word in (0, 1):
        column = values[word, "f1"].dropna()
        ranks = [own for _, own in column.rank().groupby(dialects)]
        assert overall["p"][word] == pytest.approx(stats.f_oneway(*ranks).pvalue)
        a, b = column[dialects == "a"], column[dialects == "b"]
        pair, test = pairs[pairs["word"] == word].iloc[0], stats.ttest_ind(a, b)
        assert pair["p"] == pytest.approx(test.pvalue)
        cohen = test.statistic * np.sqrt(1 / len(a) + 1 / len(b))
        assert pair["g"] == pytest.approx(cohen * (1 - 3 / (4 * test.df - 1)))


def test_a_sites_trait_does_not_pass_for_its_dialects():
    random, sites = np.random.default_rng(0), pd.Series(np.repeat(range(12), 8))
    values = table(random.normal(size=(12, 40))[sites] + 0.3 * random.normal(size=(96, 40)))
    overall = effects(values, sites // 4, sites)
    assert (overall["p_speakers"] < 0.01).mean() > 0.5
    assert (overall["q"] > 0.05).all()


def test_the_tree_joins_kindred_dialects_however_few_their_speakers():
    dialects = pd.Series(np.repeat(list("abcd"), [40, 2, 40, 40]))
    values = table(np.random.default_rng(0).normal(size=(len(dialects), 200)))
    values[dialects > "b"] += 0.5
    linkage, names = tree(values, dialects)
    a, b, c, d = fcluster(linkage, 2, "maxclust")
    assert names == list("abcd") and a == b != c == d


@pytest.mark.parametrize("band", [8000, 3600])
@pytest.mark.parametrize("length", [400, 8000])
def test_without_voicing_only_the_duration_is_measured(band, length):
    noise = np.random.default_rng(0).normal(size=length).astype(np.float32) / 10
    for samples in (noise, 0 * noise):
        row = Phonetic(band=band).extract(samples)
        assert row.shape == (1, len(COLUMNS)) and row[0, 0] > 0 and not row[0, 1:].any()


@pytest.mark.slow
def test_the_command_writes_a_row_for_each_utterance(tiny_manifest, tmp_path):
    arguments = ["--corpus", str(tiny_manifest), "--out", str(tmp_path / "out"), "--workers", "0"]
    assert main(["explore", *arguments]) == 0
    measures = pd.read_csv(tmp_path / "out/measures.csv")
    assert len(measures) == len(pd.read_csv(tiny_manifest))
    assert measures["duration"].isna().equals(measures["word"].isna())
    pitches = measures.groupby("gender")["pitch"].median()
    assert 90 < pitches["m"] < 150 < pitches["f"] < 260
    result = json.loads((tmp_path / "out/result.json").read_bytes())
    assert len(result["dendrogram"]["linkage"]) == 2
    assert "Vowel spaces" in (tmp_path / "out/report.html").read_text()
