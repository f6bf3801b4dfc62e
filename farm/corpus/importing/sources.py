"""Which reader a corpus needs."""

from pathlib import Path

import pandas as pd

from farm.corpus.findings import Findings
from farm.corpus.importing.annotated import ANNOTATIONS, read_annotated
from farm.corpus.importing.folders import AUDIO, read_tree, walk, with_suffix
from farm.corpus.importing.kaldi import read_kaldi
from farm.corpus.importing.listed import read_listed
from farm.corpus.importing.request import Request
from farm.corpus.importing.swedia import FILE_STEM, read_swedia
from farm.corpus.labels import listing
from farm.corpus.tables import map_columns
from farm.errors import InputError

_LAYOUTS_OF_OPTIONS = {
    "tier": ["annotations"],
    "pattern": ["annotations", "tree"],
    "regions": ["swedia"],
    "spontaneous": ["swedia"],
}


def read_sources(request: Request, findings: Findings) -> tuple[pd.DataFrame, str]:
    """Rows with an absolute `path` and whatever else the files tell, and the layout's name."""
    folders = [*request.sources, *request.spontaneous]
    if missing := [path for path in folders if not path.exists()]:
        raise InputError(f"There is no file or folder {listing(missing)}.")
    layout = request.format or _listed_layout(request.sources[0])
    files = [] if layout in ("kaldi", "commonvoice", "table") else walk(folders, findings)
    layout = layout or _folder_layout(files, request)
    for option, layouts in _LAYOUTS_OF_OPTIONS.items():
        if getattr(request, option) and layout not in layouts:
            raise InputError(
                f"--{option} is for --format {' or '.join(layouts)}, but {request.sources[0]} is "
                f"read as {layout}. Leave the option out, or check the folder."
            )
    if layout in ("commonvoice", "table"):
        rows = pd.concat(
            [read_listed(path, request) for path in request.sources], ignore_index=True
        )
        if "client_id" in rows:  # its tables overlap: validated.tsv holds train.tsv
            return rows.drop_duplicates("path"), "commonvoice"
        return rows, "table"
    if layout == "kaldi":
        folders = [path if path.is_dir() else path.parent for path in request.sources]
        rows = pd.concat([read_kaldi(folder, findings) for folder in folders], ignore_index=True)
    elif layout == "tree":
        rows = read_tree(files, request.pattern, findings)
    else:
        rows = (read_swedia if layout == "swedia" else read_annotated)(files, request, findings)
    return map_columns(rows, request.columns), layout


def _listed_layout(source: Path) -> str | None:
    if source.name == "wav.scp" or (source / "wav.scp").exists():
        return "kaldi"
    if (source / "validated.tsv").exists():
        return "commonvoice"
    if source.is_file() and source.suffix.lower() not in {*AUDIO, *ANNOTATIONS, ".ord"}:
        return "table"
    return None


def _folder_layout(files: list[Path], request: Request) -> str:
    annotated = bool(with_suffix(files, ANNOTATIONS))
    if not (annotated and request.tier) and with_suffix(files, [".ord"]):
        return "swedia"
    if annotated:
        return "annotations"
    recordings = with_suffix(files, AUDIO)
    like_swedia = recordings and all(FILE_STEM.fullmatch(path.stem) for path in recordings)
    return "swedia" if like_swedia and not request.pattern else "tree"
