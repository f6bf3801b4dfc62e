"""Every command and the Python interface, on synthetic corpora that nothing was tuned to.

The wide corpus has 20 dialects and 180 speakers at 44.1 kHz stereo. Its commands run twice, in
order, in one FARM_HOME: a first run finds only what the commands above it left, and a second finds
all its fits. Fits are kept small and run in the command's process, so that what surrounds them
shows. The long corpus has six recordings of 40 minutes, each one utterance. Times are wall times of
whole processes; memory is the peak sum of their proportional set sizes, read five times a second.
`evaluate`, `segment` and `serve` get one new speaker of each dialect.
"""

import io
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import replace
from http.client import HTTPConnection
from itertools import pairwise
from pathlib import Path
from statistics import median

import pandas as pd
import soundfile

from benchmarks.harness import Result
from benchmarks.whole_commands import Usage, run_python
from farm.corpus.checksums import SETTLED_SECONDS
from farm.corpus.synthetic import WORDS, Design, write_corpus

WIDE = Design(
    dialects=20,
    sites=60,
    speakers=180,
    words=WORDS[30:34],
    continuous_seconds=4,
    continuous_share=1,
    rate=44_100,
    channels=2,
    seed=911,
)
LONG = Design(
    dialects=2, sites=6, speakers=6, words=(), continuous_seconds=2400, continuous_share=1, seed=912
)

STUDY = "--corpus corpus/manifest.csv --folds 3,2"
HERE = f"{STUDY} --workers 0"
GMM = "--set cepstra=8 --set delta_window=3 --set delta_blocks=1 --set components=4"
STREAMS = "--set components=4 --set share=0.75 --set margin=0"
SUPERVECTOR = "--model supervector --set components=8 --set cepstra=8 --set penalty=1"
WORD = WIDE.words[0]
CALLS = {
    "`farm.load(...).predict`": "import farm; farm.load('train').predict('corpus/manifest.csv')",
    "`Study(DataFrame).ensemble` with scikit-learn": (
        "import os, farm, pandas, sklearn.linear_model as models; os.chdir('corpus'); "
        "farm.Study(pandas.read_csv('manifest.csv'), (3, 2), workers=0)"
        ".ensemble(models.RidgeClassifier(), features='mfcc')"
    ),
}

WIDE_COMMANDS = {
    "corpus synthesise": "--size tiny --out tiny",
    "corpus import": "corpus/manifest.csv --out imported.csv",
    "corpus check": "corpus/manifest.csv",
    "calibrate": f"{HERE} {GMM},8 --out calibrate",
    "ensemble": f"{HERE} {GMM} --out ensemble",
    "spontaneous": f"{HERE} {GMM} --out spontaneous",
    "identity": f"{HERE} --model gmm {GMM} --out identity",
    "fuse": f"{HERE} {STREAMS} --out fuse",
    "audit": f"{HERE} --run calibrate --out audit",
    "explore": f"{HERE} --out explore",
    "compare": "calibrate ensemble identity fuse",
    "train": f"{HERE} {GMM} --ensemble --out train",
    "predict": "train corpus/manifest.csv",
    "evaluate": "train others/renamed.csv --out evaluate",
    "train --model encoder --copies": f"{HERE} --words {WORD} --out copies",
    "embed": "--corpus corpus/manifest.csv --workers 0 --out embed",
    "distances": "--corpus corpus/manifest.csv --workers 0 --out distances",
    "locate": f"{HERE} --out locate",
    "corpus segment": "others/audio --workers 0 --out segment",
    "cache": "",
}
LONG_COMMANDS = {
    "`farm calibrate --model supervector` on Ray": f"calibrate {STUDY} {SUPERVECTOR} --workers 1",
    "`farm audit`": f"audit {HERE}",
    "`farm train --speech`": f"train {HERE} {SUPERVECTOR} --speech --out train",
    "`farm predict`": "predict train corpus/manifest.csv",
    "`farm evaluate`": "evaluate train others/renamed.csv",
    "`farm fuse` with 10 s pieces": f"fuse {HERE} {STREAMS} --lengths 10",
}


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        _write(WIDE)
        works = {f"`farm {name}`": _farm(f"{name} {line}") for name, line in WIDE_COMMANDS.items()}
        works |= {work: ["-c", code] for work, code in CALLS.items()}
        for work, arguments in works.items():
            first, again = _run(arguments), _run(arguments)
            yield Result(f"20 dialects: {work}", f"{_worded(first)}; again {_worded(again)}")
        yield Result("20 dialects: `farm serve`, with the encoder", _served("copies"))
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        _write(LONG)
        for work, line in LONG_COMMANDS.items():
            yield Result(f"Six 40-minute recordings: {work}", _worded(_run(_farm(line))))


def _write(design: Design) -> None:
    write_corpus("corpus", design)
    few = dict.fromkeys(("sites", "speakers"), design.dialects)
    others = pd.read_csv(write_corpus("others", replace(design, seed=design.seed + 10, **few)))
    others[["speaker", "site"]] += " (new)"
    others.to_csv("others/renamed.csv", index=False)
    time.sleep(SETTLED_SECONDS)  # as a user's recordings are older than their experiments


def _served(classifier: str) -> str:
    row, take = pd.read_csv("others/renamed.csv").iloc[0], io.BytesIO()
    span = {"start": round(row["start"] * WIDE.rate), "stop": round(row["end"] * WIDE.rate)}
    soundfile.write(take, *soundfile.read(Path("others", row["path"]), **span), format="WAV")
    command = [sys.executable, *_farm(f"serve {classifier} --port 0 --no-browser")]
    environment, times = os.environ | {"FARM_HOME": "home"}, [time.monotonic()]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            connection = HTTPConnection(server.stdout.readline().strip().removeprefix("http://"))
            for _ in range(21):
                connection.request("POST", "/predict", take.getvalue())
                reply = connection.getresponse()
                if (said := reply.read()) and reply.status != 200:
                    raise RuntimeError(said)
                times.append(time.monotonic())
        finally:
            server.terminate()
    first, *others = (after - before for before, after in pairwise(times))
    return f"{first:.1f} s to the first answer, then {1000 * median(others):.0f} ms a word"


def _farm(line: str) -> list[str]:
    return ["-m", "farm", *shlex.split(line)]


def _run(arguments: list[str]) -> Usage:
    return run_python(arguments, Path("home").absolute(), sample_seconds=0.2)


def _worded(usage: Usage) -> str:
    memory = f" and {usage.gigabytes:.2f} GB" if usage.gigabytes else ""
    return f"{usage.wall_seconds:.1f} s{memory}"
