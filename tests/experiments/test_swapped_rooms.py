"""Where the room check is flagged, every experiment that tests a model also swaps the rooms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

import farm
from farm.corpus.synthetic import SIZES, write_corpus
from farm.errors import InputError
from farm.nested import swapping
from farm.reporting.sections import content_of
from farm.results.robustness import SWAPPED
from tests.support.toy import Toy

ONE = {"first": 1, "width": 6}
EXPERIMENTS = {
    "ensemble": lambda study: study.ensemble(Toy),
    "thesis": lambda study: study.ensemble(Toy, protocol="thesis"),
    "identity": lambda study: study.identity(Toy),
    "spontaneous": lambda study: study.spontaneous(Toy),
    "fuse": lambda study: study.fuse(
        [study.calibrate(Toy, settings=own) for own in (ONE, ONE | {"width": 3})]
    ),
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Speakers who do not differ by dialect, each dialect with a hiss in a band of its own."""
    folder, random = tmp_path_factory.mktemp("rooms"), np.random.default_rng(0)
    design = replace(SIZES["tiny"], speakers=42, words=("kaka", "lär", "sot"), null=True, gaps=0)
    design = replace(design, pause=0.15, continuous_share=1, continuous_seconds=1.5)
    table = pd.read_csv(manifest := write_corpus(folder, design))
    files = table.drop_duplicates("path")
    for path, room in zip(files["path"], files["dialect"].factorize()[0], strict=True):
        samples, rate = soundfile.read(folder / path)
        hertz = np.fft.rfftfreq(len(samples), 1 / rate)
        band = abs(np.log2((hertz + 1) / (400, 1600, 5000)[room])) < 0.5
        hiss = np.fft.irfft(band * np.fft.rfft(random.normal(size=len(samples))), len(samples))
        soundfile.write(folder / path, samples + hiss * samples.std() / hiss.std() / 3, rate)
    home = farm.Farm(folder / "home", workers=0)
    return farm.Study(manifest, (3, 2), home, columns={"site": ""})


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_model_of_the_room_is_shown_up_beside_its_headline(study, name):
    result = EXPERIMENTS[name](study)
    headline, swapped = list(result.figures.values())[:2]
    assert list(result.figures)[1] == SWAPPED
    assert swapped.decisions == headline.decisions
    assert headline.balanced_accuracy > 0.9
    assert swapped.balanced_accuracy < 0.35
    assert "not with the rooms swapped" in content_of(result).verdict[0]


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_swap_that_changes_no_audio_gives_the_headline_again(study, name, monkeypatch):
    """So the same models and rules decide, on the same utterances."""

    def unaltered(setup, rows):
        table = setup.corpus.utterances
        copies = table.iloc[rows].assign(piece=-1.0)
        corpus = replace(setup.corpus, utterances=pd.concat([table, copies], ignore_index=True))
        return setup.with_corpus(corpus), len(table) + np.arange(len(rows))

    def noise(self, examples):
        return np.array([own[0, 1:3] % 1 for own in examples.features[extractor]])

    (extractor,) = Toy(band=study.corpus.band).extractors()
    monkeypatch.setattr(swapping, "with_swapped_rooms", unaltered)
    monkeypatch.setattr(Toy, "_rows", noise)  # so that there are errors to repeat
    result = EXPERIMENTS[name](study)
    assert result.balanced_accuracy < 1
    assert result.figures[SWAPPED] == result.headline
    assert SWAPPED in repr(result)


def test_what_builds_on_a_calibration_with_copies_learns_from_them_too(study):
    one, other, plain = (
        study.calibrate(Toy, settings=settings, words="kaka", copies=copies)
        for settings, copies in ((ONE, True), (ONE | {"width": 3}, True), (ONE, False))
    )
    assert not one.by_utterance.equals(plain.by_utterance)
    assert study.ensemble(calibration=one, words="kaka").by_utterance.equals(one.by_utterance)
    fused = study.fuse([one, other])
    assert fused.work.fits_run == 0  # the calibrations' own fits, and no others without copies
    assert fused.settings["copies"]
    with pytest.raises(InputError, match="all of them with --copies"):
        study.fuse([one, plain])


def test_the_swapped_figure_is_no_split_of_identity(study):
    content = content_of(study.identity(Toy))
    assert [child.name.startswith("LEAKY") for child in content.children] == [False, True, True]
