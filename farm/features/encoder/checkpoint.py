"""Find a pretrained encoder's files, and tell them apart by content."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from farm.errors import InputError
from farm.features.encoder.download import hub_folder, is_named_by_hash, sha256
from farm.features.encoder.files import CONFIG, WEIGHTS, read_config, weight_files
from farm.files import digest

DEFAULT_CHECKPOINT = "openai/whisper-small"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SIZES = {  # Whisper's name for each, and the other families'
    "depth": ("encoder_layers", "num_hidden_layers"),
    "width": ("d_model", "hidden_size"),
    "units": ("encoder_ffn_dim", "intermediate_size"),
    "heads": ("encoder_attention_heads", "num_attention_heads"),
}

# Set on a cluster's workers, where it gives the folder of a copy of the driver's checkpoint.
from_driver: Callable[[str], Path] | None = None


@dataclass(frozen=True)
class Checkpoint:
    """Equal wherever the files are equal, whatever they are called."""

    content: str
    depth: int  # transformer layers
    width: int
    units: int  # of a layer's feed-forward block
    heads: int
    name: str = field(compare=False)
    folder: Path = field(compare=False)
    config: dict[str, Any] = field(compare=False, repr=False)

    @property
    def is_whisper(self) -> bool:
        return self.config["model_type"] == "whisper"


def find_checkpoint(name: str) -> Checkpoint:
    """`name` is a folder, a copy under FARM_CHECKPOINTS, or a hub name, fetched only once."""
    folder = from_driver(name) if from_driver else _local_folder(name) or _hub_folder(name)
    config, weights = read_config(name, folder), weight_files(folder)
    if not weights:
        raise InputError(
            f"The checkpoint {name} has no weights: {folder} holds neither "
            f"{' nor '.join(WEIGHTS)}. Use a folder written by transformers' save_pretrained."
        )
    if absent := [file.name for file in weights if not file.is_file()]:
        raise InputError(f"The checkpoint {name} lacks {absent[0]}. Copy the whole folder again.")
    sizes = {}
    for size, names in _SIZES.items():
        key = names[config["model_type"] != "whisper"]
        sizes[size] = config.get(key, 0)
        if not isinstance(sizes[size], int) or sizes[size] < 1:
            raise InputError(f"{folder / CONFIG} gives no {key}. Download or save it again.")
    hashes = {path.name: _file_hash(path) for path in (folder / CONFIG, *weights)}
    return Checkpoint(digest(hashes), **sizes, name=name, folder=folder, config=config)


def anchored(name: str) -> str:
    """A folder's absolute path, since workers and saved models have other working directories."""
    folder = Path(name).expanduser()
    return str(folder.absolute()) if name and folder.is_dir() else name


def _local_folder(name: str) -> Path | None:
    places = [Path(name)]
    if copies := os.environ.get("FARM_CHECKPOINTS"):
        places.append(Path(copies, Path(name).name))
    return next((place for place in places if place.is_dir()), None)


@cache
def _hub_folder(name: str) -> Path:
    way_out = (
        "Give a folder or a hub name, such as openai/whisper-small, or put a copy called "
        f"{Path(name).name!r} in the folder that FARM_CHECKPOINTS names."
    )
    if not _HUB_NAME.fullmatch(name):
        raise InputError(f"The checkpoint {name} is not a folder on this machine. {way_out}")
    try:
        return hub_folder(name)
    except InputError:
        raise
    except Exception as error:  # the hub's client passes on its HTTP library's errors too
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise InputError(
            f"The checkpoint {name} is not a folder here, and the Hugging Face Hub did not give "
            f"it ({cause}). Check the name and the connection, and try again: a download carries "
            f"on where it stopped. {way_out} --model supervector needs no download."
        ) from error


def _file_hash(path: Path) -> str:
    if path.is_symlink() and is_named_by_hash(path.readlink()):
        return path.readlink().name
    stat = path.stat()
    return _sha256(path.resolve(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@cache
def _sha256(path: Path, *_last_change: int) -> str:
    return sha256(path)
