"""Long recordings with TextGrids or ELAN files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from farm.corpus.findings import Findings
from farm.corpus.importing.folders import AUDIO, pair_up, path_fields, with_suffix
from farm.corpus.importing.patterns import Pattern
from farm.corpus.importing.request import Request
from farm.corpus.importing.tiers import Annotation, Tier, read_annotation
from farm.corpus.labels import counted, label_key, listing
from farm.errors import InputError

ANNOTATIONS = (".textgrid", ".eaf")


def read_annotated(files: Sequence[Path], request: Request, findings: Findings) -> pd.DataFrame:
    """A row for each labelled interval of the chosen tiers."""
    annotations = {}
    for path in with_suffix(files, ANNOTATIONS):
        try:
            annotations[path] = read_annotation(path)
        except InputError as error:
            findings.refuse(str(error))
    recordings = with_suffix(files, AUDIO)
    links = {path: annotation.media for path, annotation in annotations.items()}
    pairs = pair_up(list(annotations), recordings, findings, links)
    findings.name("Recordings without an annotation", [r for r in recordings if r not in pairs])

    pattern = Pattern(request.tier or "*", "--tier", is_path=False)
    tables, without_tier, untimed = [], [], []
    for recording, fields in path_fields(list(pairs), request.pattern, findings).items():
        path = pairs[recording]
        chosen = _choose_tiers(path, annotations[path], pattern, fields, findings)
        if not chosen:
            names = [tier.name for tier in annotations[path].tiers if tier.intervals]
            without_tier.append(f"{path} (it has: {listing(names) or 'no labelled intervals'})")
        for tier, tier_fields in chosen:
            if tier.untimed:
                untimed.append(f"{counted(tier.untimed, 'label')} in {tier.name} of {path}")
            table = pd.DataFrame(tier.intervals, columns=["start", "end", "label"])
            known = {**fields, **tier_fields, "participant": tier.participant}
            tables.append(table.assign(path=str(recording), **known))
    findings.name(f"Annotations without a labelled tier {pattern.text!r}", without_tier)
    findings.name("Left out for having no times of their own", untimed)
    tables = [table for table in tables if len(table)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _choose_tiers(
    path: Path, annotation: Annotation, pattern: Pattern, known: dict[str, str], findings: Findings
) -> list[tuple[Tier, dict[str, str]]]:
    """At most one tier a speaker. A field that the path gave must match the tier's name."""
    chosen = []
    for tier in annotation.tiers:
        fields = pattern.match(tier.name.strip())
        if fields is None or not (tier.intervals or tier.untimed):
            continue
        if all(
            label_key(known.get(key, value)) == label_key(value) for key, value in fields.items()
        ):
            chosen.append((tier, fields))
    speakers = [label_key(fields.get("speaker", "")) for _, fields in chosen]
    if len(set(speakers)) < len(speakers):
        names = [repr(tier.name) for tier, _ in chosen]
        way_out = (
            "Choose the informant's with --tier, as in --tier words or --tier '{speaker}-words'"
            if len(set(names)) == len(names)
            else "Give the tiers different names"
        )
        findings.refuse(
            f"{path} has several tiers that could be meant: {listing(names)}. {way_out}."
        )
    return chosen
