"""MFCC of 200 words of dutch-words, one call a word, against librosa with the same settings."""

from collections.abc import Iterator

from benchmarks.harness import Result, best_times, corpus_manifest
from farm.corpus.audio import read_utterances
from farm.corpus.load import load_corpus
from farm.features.spectral import mfcc

LIBROSA = {"sr": 16_000, "n_mfcc": 20, "n_mels": 20, "htk": True, "window": "hamming"}
FRAMES = {"n_fft": 512, "win_length": 400, "hop_length": 160, "center": False}


def measure() -> Iterator[Result]:
    import librosa

    words = read_utterances(load_corpus(corpus_manifest("dutch-words")).utterances.head(200))
    ours, peer = best_times(
        lambda: [mfcc(word) for word in words],
        lambda: [librosa.feature.mfcc(y=word, **LIBROSA, **FRAMES) for word in words],
        repeats=9,
    )
    yield Result(
        "MFCC of a word, against librosa",
        f"{peer / ours:.1f}×: {ours / len(words) * 1e6:.0f} µs "
        f"against {peer / len(words) * 1e6:.0f} µs",
        "4×",
        peer >= 4 * ours,
    )
