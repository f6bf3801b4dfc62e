"""The interval tiers of Praat and ELAN files."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr
from pympi.Elan import Eaf

from farm.corpus.tables import read_text
from farm.errors import InputError

_TIER_COUNT = re.compile(r"<exists>\s+(?:size ?= ?)?(\d+)")
_INTERVAL_COUNT = re.compile(r'"IntervalTier" *\n(?:.*\n){3}\D*(\d+)')


@dataclass(frozen=True)
class Tier:
    name: str
    intervals: list[tuple[float, float, str]]  # start and end in seconds, and a label, never blank
    untimed: int = 0  # labels that have no times of their own
    participant: str = ""


@dataclass(frozen=True)
class Annotation:
    tiers: list[Tier]
    media: tuple[str, ...] = ()  # names of the recordings that it links to


def read_annotation(path: Path) -> Annotation:
    return _read_elan(path) if path.suffix.lower() == ".eaf" else _read_textgrid(path)


def _read_textgrid(path: Path) -> Annotation:
    text = read_text(path) + "\n"
    try:
        every_tier = parseTextgridStr(text, includeEmptyIntervals=True)["tiers"]
        tiers = [tier for tier in every_tier if tier["class"] == "IntervalTier"]
        intervals = [
            [(float(start), float(end), label) for start, end, label in tier["entries"] if label]
            for tier in tiers
        ]
    except (PraatioException, ValueError, LookupError, AttributeError, TypeError):
        raise InputError(
            f"{path} is damaged, or no TextGrid. In Praat, use Save as text file."
        ) from None
    # praatio reads what there is of a short file, so compare with the counts that the file states.
    stated = [*_TIER_COUNT.findall(text)[:1], *_INTERVAL_COUNT.findall(text)]
    present = [len(every_tier), *(len(tier["entries"]) for tier in tiers)]
    is_short = any(int(count) > found for count, found in zip(stated, present, strict=False))
    if is_short or 0 < len(stated) < len(present):
        raise InputError(f"{path} is cut short: it holds less than it states. Save it again.")
    return Annotation([Tier(t["name"], found) for t, found in zip(tiers, intervals, strict=True)])


def _read_elan(path: Path) -> Annotation:
    try:
        document = Eaf(str(path), suppress_version_warning=True)
        media = sorted(document.media_descriptors, key=lambda m: "audio" not in m["MIME_TYPE"])
        origin = int(media[0].get("TIME_ORIGIN", 0)) if media else 0
        tiers = [_elan_tier(document, name, origin) for name in document.tiers]
        urls = [unquote(descriptor["MEDIA_URL"]).replace("\\", "/") for descriptor in media]
    except OSError:
        raise
    except Exception:  # pympi raises this very class
        raise InputError(f"{path} is damaged, or no ELAN file. Save it again in ELAN.") from None
    return Annotation(tiers, tuple(PurePosixPath(url).name for url in urls))


def _elan_tier(document: Eaf, name: str, origin: int) -> Tier:
    """A label takes its parent's times only if it is the only child. Times are never guessed."""
    aligned, referring, attributes, _ = document.tiers[name]
    labels = [(key, entry[2]) for key, entry in aligned.items()]
    labels += [(key, entry[1]) for key, entry in referring.items()]
    labels = [(key, label.strip()) for key, label in labels if label.strip()]
    children: dict[str, Counter[str]] = {}
    intervals = []
    for key, label in labels:
        for _ in document.tiers:  # no chain of parents is longer
            tier = document.annotations[key]
            timed, references = document.tiers[tier][:2]
            if key in timed:
                start, end = (document.timeslots[slot] for slot in timed[key][:2])
                if start is not None and end is not None:
                    intervals.append(((start + origin) / 1000, (end + origin) / 1000, label))
                break
            if tier not in children:
                children[tier] = Counter(entry[0] for entry in references.values())
            key = references[key][0]
            if children[tier][key] > 1:
                break
    untimed = len(labels) - len(intervals)
    return Tier(name, sorted(intervals), untimed, attributes.get("PARTICIPANT", "").strip())
