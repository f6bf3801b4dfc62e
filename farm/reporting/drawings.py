"""Drawing is the slow part of a report, so each chart is drawn once and kept in FARM_HOME."""

import io
import pickle
import zipfile
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from farm.files import digest, farm_home, write_atomically
from farm.reporting.items import Drawn

MOST_KEPT = 1000


def drawing(item: Drawn, title: str) -> dict[str, bytes]:
    """What `charts.render` gives."""
    path = farm_home() / "drawings" / f"{digest(_drawing_code(), title, _pickled(item))}.zip"
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as kept:
        return {suffix: kept.read(suffix) for suffix in kept.namelist()}
    from farm.reporting import charts

    files, packed = charts.render(item, title), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for suffix, data in files.items():
            archive.writestr(suffix, data)
    with suppress(OSError):  # the report does not need it
        write_atomically(path, packed.getvalue())
        for old in sorted(path.parent.glob("*.zip"), key=lambda p: -p.stat().st_mtime)[MOST_KEPT:]:
            old.unlink()
    return files


def _pickled(item: Drawn) -> bytes:
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.fast = True  # equal items then give equal bytes, whichever objects they share
    pickler.dump(item)
    return file.getvalue()


@cache
def _drawing_code() -> str:
    """Its hash. Maps are drawn from what `farm.geography` gives them."""
    package = Path(__file__).parents[1]
    sources = sorted(p for own in ("reporting", "geography") for p in (package / own).rglob("*.py"))
    return digest(metadata.version("matplotlib"), *(path.read_bytes() for path in sources))
