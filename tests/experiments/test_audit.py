import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

from farm.audit.speakers import site_like_columns
from farm.commands import main
from farm.corpus.load import load_corpus
from farm.corpus.synthetic import Design, write_corpus
from farm.errors import InputError
from farm.evaluation.folds import make_folds
from farm.experiments.audit import audit
from farm.experiments.conclusion import conclude, confound_checks
from farm.experiments.study import Study
from farm.reporting.sections import content_of
from farm.runtime.farm import Farm

DESIGN = Design(
    dialects=4, sites=16, speakers=48, words=("kaka", "leta", "lär"), continuous_share=0
)


def study_of(manifest, **folding):
    corpus = load_corpus(manifest)
    return Study(corpus, make_folds(corpus.speakers, **folding), Farm(workers=0))


def checks_of(manifest, **folding):
    return audit(study_of(manifest, **folding)).details["checks"]


def flags(checks):
    return {name for name, check in checks.items() if check["flagged"]}


def edited(manifest, change):
    """The manifest with its table changed, saved beside it."""
    path = manifest.with_name("edited.csv")
    change(pd.read_csv(manifest)).to_csv(path, index=False)
    return path


def change_audio(manifest, change):
    for row in pd.read_csv(manifest).drop_duplicates("path").itertuples():
        samples, rate = soundfile.read(manifest.parent / row.path)
        soundfile.write(manifest.parent / row.path, change(row, samples), rate)


@pytest.fixture
def null(tmp_path):
    return write_corpus(tmp_path / "null", replace(DESIGN, null=True))


def test_a_planted_confound_is_flagged_and_traced_to_the_room(tmp_path):
    checks = checks_of(write_corpus(tmp_path, replace(DESIGN, null=True, confound=True)))
    assert next(iter(checks)) == "non_speech"
    assert flags(checks) == {"non_speech", "recording"}
    assert checks["non_speech"]["cause"] == "room"
    assert checks["non_speech"]["balanced_accuracy"] > 0.6
    assert "differ in level" in checks["recording"]["verdict"]


def test_the_null_corpus_raises_no_flag(null):
    checks = checks_of(null)
    assert not flags(checks)
    assert not checks["permutation"]["above_chance"]


def test_real_differences_in_vowels_and_length_raise_no_flag(tmp_path):
    checks = checks_of(write_corpus(tmp_path, DESIGN))
    assert not flags(checks) & {"non_speech", "recording", "gender"}
    assert checks["permutation"]["p_value"] == 0.001
    curve = [point["balanced_accuracy"] for point in checks["learning_curve"]["curve"]]
    assert curve[0] < curve[-1] == checks["permutation"]["balanced_accuracy"]


def test_speech_in_the_quiet_frames_is_not_blamed_on_the_room(tmp_path):
    design = replace(DESIGN, dialects=7, sites=28, speakers=84, words=("lär", "leta", "lös", "lat"))
    manifest = write_corpus(tmp_path, design)

    def vowels_only(table):
        return table.assign(start=table["start"] + 0.17, end=table["start"] + 0.26)

    check = checks_of(edited(manifest, vowels_only))["non_speech"]
    assert check["share_with_pause"] < 0.05
    assert check["p_value"] <= 0.01
    assert (check["cause"], check["flagged"]) == ("speech", False)
    one_word = checks_of(edited(manifest, lambda t: vowels_only(t[t["word"] == "lär"])))
    assert (one_word["non_speech"]["cause"], one_word["non_speech"]["flagged"]) == ("unclear", True)


def test_the_way_words_were_cut_counts_as_a_recording_fact(null):
    def cut_closer(table):
        trim = np.where(table["dialect"] == "Skåne", 0.04, 0)
        return table.assign(start=table["start"] + trim, end=table["end"] - trim)

    check = checks_of(edited(null, cut_closer), group_by="speaker")["recording"]
    assert "differ in duration" in check["verdict"]


def test_one_dialect_in_another_codec_is_flagged_with_only_four_sites(tmp_path):
    manifest = write_corpus(tmp_path, DESIGN)
    for path in pd.read_csv(manifest).query("dialect == 'Skåne'")["path"].unique():
        soundfile.write(tmp_path / path, *soundfile.read(tmp_path / path), subtype="ULAW")
    check = checks_of(manifest)["recording"]
    assert check["flagged"] and "differ in codec" in check["verdict"]


def test_a_hum_at_each_site_flatters_new_speakers_but_not_new_sites(null):
    sites = sorted(pd.read_csv(null)["site"].unique())
    hertz = dict(zip(sites, np.random.default_rng(0).permutation(16) * 350 + 2000, strict=True))
    change_audio(
        null, lambda row, x: x + 0.02 * np.sin(np.arange(len(x)) * hertz[row.site] * np.pi / 8000)
    )
    assert flags(checks_of(null)) == {"new_sites"}
    assert flags(checks_of(null, group_by="speaker")) >= {"new_sites", "non_speech"}


def test_gender_that_follows_dialect_is_flagged(null):
    def segregate(table):
        return table.assign(gender=np.where(table["dialect"].str.startswith("S"), "f", "m"))

    check = checks_of(edited(null, segregate))["gender"]
    assert (check["flagged"], check["balanced_accuracy"]) == (True, pytest.approx(0.5))


def test_checks_that_lack_their_data_are_not_passed(null):
    checks = checks_of(
        edited(null, lambda t: t.drop(columns="gender").rename(columns={"site": "x"}))
    )
    for name in ("gender", "new_sites", "run"):
        assert checks[name]["status"] == "not checked"
        assert checks[name]["flagged"] is checks[name]["balanced_accuracy"] is None
    assert checks["new_sites"]["suggested_columns"] == ["x"]


def test_too_few_speakers_to_tell_is_not_a_pass(tmp_path):
    design = replace(DESIGN, dialects=2, sites=2, speakers=6, confound=True)
    assert {c["status"] for c in checks_of(write_corpus(tmp_path, design)).values()} == {
        "not checked"
    }


def test_words_that_a_dialect_never_said_are_refused(null):
    study = study_of(edited(null, lambda t: t.query("word != 'lär' or dialect != 'Skåne'")))
    with pytest.raises(InputError, match=r"too little of lär.*Skåne 0"):
        audit(study, words=["LÄR"])


def test_only_columns_like_a_site_are_suggested():
    number = np.arange(60)
    columns = {"dialect": number // 20, "tape": number // 5, "age": number % 9, "name": number}
    speakers = pd.DataFrame({**columns, "Town": number % 7, "latitude": number // 5}).astype(str)
    assert site_like_columns(speakers) == ["Town", "tape"]


@pytest.mark.parametrize("confound", [False, True])
def test_quick_checks_reach_the_closing_lines_only_when_they_fail(tmp_path, confound):
    study = study_of(write_corpus(tmp_path, replace(DESIGN, confound=confound)))
    findings = confound_checks(study, ["kaka", "lär"])
    outcome = conclude(study, experiment="calibrate", title="", settings={}, findings=findings)
    assert list(outcome.details["checks"]) == ["non_speech", "recording"]
    assert len(content_of(outcome).sections) == 1
    assert any("can be guessed" in text for text in content_of(outcome).trust) == confound


@pytest.fixture
def finished(tiny_manifest, tmp_path):
    """A run that is right about women and wrong about men, but for one decision on s004."""
    table = pd.read_csv(tiny_manifest)
    wrong = np.where(table["dialect"] == "Skåne", "Jämtland", "Skåne")
    table["predicted"] = table["dialect"].where(table["gender"] == "f", wrong)
    table.loc[table["speaker"].eq("s004").idxmax(), "predicted"] = "Jämtland"
    (run := tmp_path / "run").mkdir()
    table[["speaker", "dialect", "predicted"]].assign(fold=1).to_csv(
        run / "predictions.csv", index=False
    )
    (run / "result.json").write_text(
        json.dumps(
            {"format": 1, "experiment": "calibrate", "options": {"corpus": str(tiny_manifest)}}
        )
    )
    return run


@pytest.mark.slow
def test_the_command_audits_a_finished_run(finished, tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["audit", "--run", str(finished), "--out", str(out), "--workers", "0"]) == 0
    assert json.loads((out / "result.json").read_bytes())["checks"]["run"]["flagged"] is False
    assert "Never right about 8 speakers" in capsys.readouterr().out
    assert "Accuracy by site" in (out / "report.html").read_text()


def test_a_finished_run_is_broken_down(finished, tiny_manifest, tiny_corpus):
    check = audit(study_of(tiny_manifest), run=finished).details["checks"]["run"]
    men = set(tiny_corpus.speakers.query("gender == 'm'").index)
    assert {row["speaker"] for row in check["always_missed"]} == men - {"s004"}
    assert [round(row["accuracy"], 1) for row in check["by_gender"]] == [1, 0]
    assert len(check["by_site"]) == 6


def test_an_audit_of_a_run_shows_that_runs_figures(finished, tiny_manifest):
    outcome = audit(study_of(tiny_manifest), run=finished)
    theirs = pd.read_csv(finished / "predictions.csv")
    assert outcome.accuracy == pytest.approx((theirs["dialect"] == theirs["predicted"]).mean())
    assert "of the run run" in outcome.title and "the run run" in content_of(outcome).verdict[0]
    assert not any("small model" in label for label in outcome.figures)


def test_a_column_is_suggested_as_the_site_only_if_that_would_work(null):
    def provinces(table):
        whole = table["site"].mask(table["dialect"] == "Skåne", "one")
        return table.drop(columns="site").assign(province=whole)

    check = checks_of(edited(null, provinces))["new_sites"]
    assert check["suggested_columns"] == [] and "--column" not in check["verdict"]
    assert "Skåne 1" in check["verdict"]


def test_a_run_is_neither_overwritten_nor_matched_to_another_corpus(finished, null, capsys):
    assert main(["audit", "--run", str(finished), "--out", str(finished)]) == 2
    assert "would overwrite" in capsys.readouterr().err
    with pytest.raises(InputError, match="does not match"):
        audit(study_of(null), run=finished)


def test_the_quiet_frames_of_real_words_give_the_reference_figure(test_data):
    checks = checks_of(test_data / "corpora/dutch-words/manifest.csv")
    assert checks["non_speech"]["balanced_accuracy"] == pytest.approx(0.36, abs=0.05)
    assert checks["new_sites"]["suggested_columns"] == []  # two dialects have one province
    assert "`province` cannot serve" in checks["new_sites"]["verdict"]
