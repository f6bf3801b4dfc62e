import numpy as np
import pandas as pd

from farm.classifier import training_audio
from farm.corpus.copies.fingerprints import STEP

FRAMES = 4000


def test_a_like_voice_that_repeats_itself_is_no_copy_but_a_damaged_copy_is(monkeypatch):
    random = np.random.default_rng(0)
    varied = random.integers(2**20, 2**31, (2, FRAMES))
    codes = {
        "varied": varied[0],
        "copy": np.where(random.random(FRAMES) < 0.15, varied[0], varied[1]),
        "repetitive": random.integers(0, 6000, FRAMES),
        "alike": random.integers(4650, 10_650, FRAMES),  # shares 11% of its codes with that
    }

    def rows(*names):
        hashes = [name.encode().hex().ljust(16, "0") for name in names]
        table = pd.DataFrame({"speaker": names, "file": names, "id": hashes, "checksum": hashes})
        return table.assign(channel=0, start=0.0, end=FRAMES * STEP)

    def fingerprints(files):
        names = ["code", "level"]
        return [np.rec.fromarrays([codes[f], np.zeros(FRAMES)], names=names) for f in files["file"]]

    monkeypatch.setattr(training_audio, "fingerprints_of", fingerprints)
    known = training_audio.record(rows("varied", "repetitive"))
    assert training_audio.heard_before(known, rows("copy", "alike")).index.tolist() == [0]
