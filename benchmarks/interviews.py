"""`farm corpus segment` on interviews put together from the readings, and on an hour of them."""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from benchmarks.harness import Result, corpus_manifest, peak_gigabytes
from farm.runtime.farm import Farm
from farm.segmenting import Segmentation, segment
from tests.support.interviews import RATE, Interview, interview, on_two_channels, read, write

SEED = 201
EACH, GROUP = 24, 6  # interviews of a kind, and of one interviewer
TARGET = "at most 3%; at least 85%"


def readings(random: np.random.Generator) -> list[Path]:
    manifest = corpus_manifest("english-accents")
    return [manifest.parent / path for path in random.permutation(pd.read_csv(manifest)["path"])]


class QuietFarm(Farm):
    shows_progress = False


def _scored(work: str, made: dict[str, Interview], runs: Sequence[Segmentation]) -> Result:
    rows, review = (pd.concat([getattr(run, name) for run in runs]) for name in ("rows", "review"))
    spans = {name: own[["start", "end"]].to_numpy() for name, own in rows.groupby("speaker")}
    times = pd.DataFrame({name: own.times(spans.get(name, [])) for name, own in made.items()}).T
    kept, leaked, found, spoken = times.sum()
    poor = times.index[(times[1] > 0.1 * times[0]) | (times[2] < 0.75 * times[3])]
    doubtful = review["speaker"][review["doubts"] != ""]
    measured = (
        f"{leaked / kept:.1%} of the kept time is the interviewer's; {found / spoken:.1%} of the "
        f"informant's speech is kept; {len(poor)} of {len(made)} are poor, "
        f"{poor.isin(doubtful).sum()} of them among {len(doubtful)} listed as doubtful"
    )
    return Result(work, measured, TARGET, leaked <= 0.03 * kept and found >= 0.85 * spoken)


def _interviews(scratch: Path, random: np.random.Generator) -> Iterator[Result]:
    farm = QuietFarm(scratch / "home", workers=0)
    for gaps in (True, False):
        voices, kind = iter(readings(random)), "with gaps" if gaps else "without gaps"
        for recurs in (True, False):
            folder, made = scratch / f"{gaps}-{recurs}", {}
            for n in range(EACH):
                if n % GROUP == 0 or not recurs:
                    asker = read(next(voices))
                made[f"s{n}"] = own = interview(read(next(voices)), asker, random, gaps=gaps)
                write(folder / f"s{n}.wav", own.samples)
            who = f"an interviewer for every {GROUP}" if recurs else "each its own interviewer"
            together = segment(folder, f"{folder}-out", farm=farm)
            yield _scored(f"Interviews {kind}, {who}", made, [together])
        alone = [segment(folder / f"{name}.wav", f"{folder}-{name}", farm=farm) for name in made]
        yield _scored(f"Interviews {kind}, one at a time", made, alone)
    for name, own in made.items():
        write(scratch / "stereo" / f"{name}.wav", on_two_channels(own, random))
    stereo = segment(scratch / "stereo", scratch / "stereo-out", farm=farm)
    yield _scored("Interviews without gaps, a channel each", made, [stereo])

    for n, path in enumerate(readings(random)[: 2 * EACH]):
        alone_made = interview(read(path), None, random, gaps=n % 2 == 0)
        write(scratch / "one" / f"s{n}.wav", alone_made.samples)
    files = sorted((scratch / "one").iterdir())
    for how, groups in (("together", [files]), ("one at a time", [[file] for file in files])):
        runs = [segment(own, scratch / f"{how}-{n}", farm=farm) for n, own in enumerate(groups)]
        split = sum((run.review["interviewer_seconds"] > 0).sum() for run in runs)
        yield Result(f"One voice, {how}", f"{split} of {len(files)} split", "none", not split)


def _hour(scratch: Path, random: np.random.Generator) -> Iterator[Result]:
    parts = []
    informant, asker = map(read, readings(random)[:2])
    with soundfile.SoundFile(scratch / "hour.wav", "w", 44_100, 2) as sound:
        while sound.frames < 3600 * 44_100:
            made = interview(informant, asker, random, room=False)
            part = made.samples
            parts.append((made.turn, made.spoken))
            part = soxr.resample(part + random.normal(0, 0.002, len(part)), RATE, 44_100)
            sound.write(np.column_stack([part, part]).clip(-1, 1))
    command = ["corpus", "segment", "hour.wav", "--out", "hour", "--workers", "0"]
    subprocess.run(
        ["env", f"FARM_HOME={scratch}/home", sys.executable, "-m", "farm", *command],
        cwd=scratch,
        check=True,
        capture_output=True,
    )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, megabytes = (
        used.ru_utime + used.ru_stime,
        1000 * peak_gigabytes(resource.RUSAGE_CHILDREN),
    )
    hour = Interview(np.empty(0), *map(np.concatenate, zip(*parts, strict=True)))
    tables = (pd.read_csv(scratch / "hour" / name) for name in ("manifest.csv", "review.csv"))
    run = Segmentation(scratch, *(table.fillna("") for table in tables), [])
    yield _scored("An hour's interview, of two readings repeated", {"hour": hour}, [run])
    yield Result(
        "Segmenting an hour (44.1 kHz, stereo), the whole command",
        f"{seconds:.0f} s of CPU, {megabytes:.0f} MB",
        "at most 180 s and 1 GB",
        seconds <= 180 and megabytes <= 1000,
    )


def measure() -> Iterator[Result]:
    random = np.random.default_rng(SEED)
    with tempfile.TemporaryDirectory() as scratch:
        yield from _hour(Path(scratch), random)
        yield from _interviews(Path(scratch), random)
