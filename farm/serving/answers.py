"""From uploaded bytes to an answer in JSON's types. Nothing of an upload is kept."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from farm.classifier.classifier import Classifier
from farm.classifier.predictor import Predictor
from farm.classifier.recordings import word_in_name
from farm.corpus.decoding import BadAudio, open_recording
from farm.corpus.labels import label_key, listing
from farm.corpus.limits import LONGEST_WORD
from farm.errors import InputError
from farm.reporting.text import plain_data
from farm.segmenting.listening import listen
from farm.segmenting.words.candidates import spoken_span

MOST_SECONDS = 300  # of one request's audio together
_WHOLE = (math.nan, math.nan)


class TooLong(InputError):
    """An upload past a limit."""


class Upload(NamedTuple):
    name: str
    data: bytes
    word: str


def description(predictor: Predictor) -> dict[str, Any]:
    facts = ("corpus", "synthetic", "balanced_accuracy")
    return {
        "dialects": list(getattr(predictor, "dialects", [])),
        "words": predictor.words,
        **{name: predictor.measured.get(name) for name in facts},
    }


def answer(predictor: Predictor, uploads: Sequence[Upload], *, uncut: bool) -> dict[str, Any]:
    """The columns of `farm predict`, for one speaker who is heard in all the uploads.

    A word is first cut out of its recording if that is `uncut`, or too long to be the word alone.
    """
    with tempfile.TemporaryDirectory(prefix="farm-upload-") as scratch:
        paths = [Path(scratch, str(number)) for number in range(len(uploads))]
        lengths: list[float] = []
        for path, upload in zip(paths, uploads, strict=True):
            path.write_bytes(upload.data)
            lengths.append(_seconds(path, upload.name, MOST_SECONDS - sum(lengths)))
        words = [_word(predictor, upload) for upload in uploads]
        table = pd.DataFrame({"path": paths, "word": words, "speaker": "uploaded"})
        if predictor.words:
            table[["start", "end"]] = [
                _word_span(path) if uncut or seconds > LONGEST_WORD else _WHOLE
                for path, seconds in zip(paths, lengths, strict=True)
            ]
        options = {} if isinstance(predictor, Classifier) else {"surfaces": True}
        answers = predictor.predict(table, by="speaker", skip_bad=True, **options)
    (found,) = answers.drop(columns=["speaker", "word"], errors="ignore").to_dict("records")
    if isinstance(predictor, Classifier):
        found["probabilities"] = {name: found[f"p_{name}"] for name in predictor.dialects}
    elif (surface := found.pop("surface")) is not None:
        from farm.reporting.maps import answer_svg

        found["map"] = answer_svg(predictor, surface)  # type: ignore[arg-type]
    return plain_data(found)


def _seconds(path: Path, name: str, most: float) -> float:
    """Counted while decoding too, since a small file can hold hours and claim seconds."""
    refusal = TooLong(f"The audio lasts over {MOST_SECONDS} s. Send less, or use `farm predict`.")
    try:
        with open_recording(str(path)) as recording:
            if recording.stated_seconds > most:
                raise refusal
            seconds = 0.0
            for block in recording.blocks:
                if (seconds := seconds + len(block) / recording.rate) > most:
                    raise refusal
    except BadAudio as fault:
        raise InputError(f"{name}: {fault}.") from None
    return seconds


def _word_span(path: Path) -> tuple[float, float]:
    try:
        return spoken_span(listen(str(path)), LONGEST_WORD) or _WHOLE
    except BadAudio:  # the predictor gives the reason
        return _WHOLE


def _word(predictor: Predictor, upload: Upload) -> str:
    known = predictor.words
    word = upload.word or word_in_name(upload.name, known) or (known[0] if len(known) == 1 else "")
    if known and label_key(word) not in map(label_key, known):
        raise InputError(f"Say which word {upload.name} is, as one of: {listing(known, 100)}.")
    return word
