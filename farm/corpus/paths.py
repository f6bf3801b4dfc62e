"""Finding files whose names were written down on another system."""

import os
import unicodedata
from pathlib import Path


class FileFinder:
    """Takes backslashes, and where a path as spelt finds nothing, any case or Unicode form."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder.absolute())
        self._listings: dict[str, dict[str, list[str]]] = {}

    def find(self, path: str) -> str:
        """The file's absolute path, or "". Plain strings, as `Path` is slow by the million."""
        path = path.replace("\\", "/")
        file = os.path.join(self._folder, path)  # noqa: PTH118
        if os.path.isfile(file):  # noqa: PTH113
            return file
        file = "" if path.startswith("/") else self._folder
        for name in filter(None, path.split("/")):
            matches = self._listing(file or "/").get(_name_key(name), [])
            if name not in matches and len(matches) == 1:
                name = matches[0]
            file = f"{file}/{name}"
        return file if os.path.isfile(file) else ""  # noqa: PTH113

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            names = self._listings[folder] = {}
            if os.path.isdir(folder) and os.access(folder, os.R_OK):  # noqa: PTH112
                for entry in Path(folder).iterdir():
                    names.setdefault(_name_key(entry.name), []).append(entry.name)
        return self._listings[folder]


def _name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()
