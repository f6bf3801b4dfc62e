"""`farm serve` with a locator, in a browser."""

import sys

import pytest
import soundfile

import farm
from farm.corpus.audio import read_utterances
from farm.ports import spare_port
from tests.reporting.servers import serving


@pytest.mark.slow
def test_the_page_draws_the_map(mapped, farm_of_all, checkpoint, browser, tmp_path):
    study = farm.Study(mapped, folds=(3, 2), farm=farm_of_all)
    settings = {"checkpoint": checkpoint, "reach": 1.0}
    locator = study.train(target="location", words=["kaka"], settings=settings).classifier
    locator.save(tmp_path / "locator")
    row = study.corpus.utterances.query("word == 'kaka'").head(1)
    soundfile.write(said := tmp_path / "anna.wav", next(iter(read_utterances(row))), 16_000)
    (latitude,) = locator.predict(said)["predicted_latitude"]

    command = [sys.executable, "-m", "farm", "serve", tmp_path / "locator", "--no-browser"]
    with serving([*command, f"--port={(port := spare_port())}"], port):
        page, complaints = browser(), []
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(f"http://127.0.0.1:{port}", timeout=120_000)
        page.wait_for_selector("body[data-ready]")
        page.set_input_files("#files", said)
        page.wait_for_selector("#map svg:visible")
        assert f"Near {latitude:.2f}° N" in page.inner_text("#verdict")
        assert "90% region" in page.text_content("#map")
        assert not complaints
