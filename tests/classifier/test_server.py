"""`farm serve`, as a program and as a browser use it."""

import io
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import requests
import soundfile

import farm
from farm.corpus.audio import read_utterances

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(trained, tmp_path_factory):
    """Its address, and its folder for temporary files."""
    scratch = tmp_path_factory.mktemp("server")
    command = [
        sys.executable,
        "-m",
        "farm",
        "serve",
        trained("words")[0],
        "--port=0",
        "--no-browser",
    ]
    environment = os.environ | {"TMPDIR": str(scratch), "FARM_HOME": str(scratch)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip(), scratch
        process.terminate()
        assert process.wait(30) == 0


@pytest.fixture
def said(tiny_corpus, tmp_path):
    rows = tiny_corpus.utterances.query("word == 'kaka'").drop_duplicates("speaker").head(8)
    paths = [tmp_path / f"{speaker}_kaka.wav" for speaker in rows["speaker"]]
    for path, clip in zip(paths, read_utterances(rows), strict=True):
        soundfile.write(path, clip, 16_000)
    return paths


def post(address, word="kaka", query=(), **request):
    query = {"word": word, **dict(query)}
    with requests.Session() as session:
        session.trust_env = False
        return session.post(f"{address}/predict", params=query, timeout=120, **request)


def test_eight_clients_at_once_each_get_their_own_answer(server, said, trained):
    address, scratch = server
    expected = farm.load(trained("words")[0]).predict(said)
    with ThreadPoolExecutor(8) as clients:
        replies = clients.map(lambda path: post(address, data=path.read_bytes()).json(), said * 4)
    found = [reply["probabilities"]["Skåne"] for reply in replies]
    np.testing.assert_allclose(found, expected["p_Skåne"].tolist() * 4, atol=1e-6)
    form = post(address, "", files={"audio": (said[0].name, said[0].read_bytes())}).json()
    assert form["predicted"] == expected["predicted"][0]
    assert not list(scratch.iterdir())


def test_a_word_is_cut_out_of_the_quiet_around_it(server, said, trained):
    expected = farm.load(trained("words")[0]).predict(said)["predicted"].tolist()
    for quiet, options in ((0.3, {"uncut": ""}), (1.5, {})):
        found = []
        for path in said:
            samples = np.pad(soundfile.read(path)[0], int(16_000 * quiet))
            samples += np.random.default_rng(0).normal(0, 1e-4, len(samples))
            soundfile.write(audio := io.BytesIO(), samples, 16_000, format="WAV")
            found.append(post(server[0], query=options, data=audio.getvalue()).json()["predicted"])
        assert np.mean(np.array(found) == expected) >= 0.75


def test_what_it_cannot_take_is_refused_with_the_cause(server, said):
    address, audio = server[0], said[0].read_bytes()
    soundfile.write(long := io.BytesIO(), np.zeros(8000 * 400), 8000, format="FLAC")
    for reply, status, cause in (
        (post(address, data=b"no audio"), 400, "the upload"),
        (post(address, "hus", data=audio), 400, "disk, dörr"),
        (post(address, data=long.getvalue()), 413, "over 300 s"),
        (post(address, data=audio, headers={"Origin": "http://other.invalid"}), 403, "Other sites"),
    ):
        assert (reply.status_code, cause in reply.json()["error"]) == (status, True)
    assert post(address, data=audio, headers={"Host": "other.invalid"}).status_code == 400
    with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as client:
        client.sendall(
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n"
        )
        assert b" 413 " in client.recv(100)  # before any of it is sent


def test_the_page_answers_a_file_and_a_recording(server, said, trained, browser):
    microphone = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    page = browser(*microphone, f"--use-file-for-fake-audio-capture={said[0]}")
    page.goto(server[0])
    page.wait_for_selector("body[data-ready]")
    page.set_input_files("#files", said[0])
    page.wait_for_selector("#answer:visible")
    (expected,) = farm.load(trained("words")[0]).predict(said[0])["predicted"]
    assert page.inner_text("#verdict") == page.inner_text("#probabilities th") == expected

    page.click("#record")
    assert "choose the word" in page.inner_text("#status")
    page.select_option("#word", "kaka")
    page.click("#record")
    page.wait_for_selector("text=Stop")
    page.wait_for_timeout(1000)
    with page.expect_response("**/predict?uncut") as reply:
        page.click("#record")
    assert reply.value.status == 200, reply.value.text()
    page.wait_for_selector("#answer:visible")
