"""Every model by name. Listing them imports none."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from farm.errors import InputError

if TYPE_CHECKING:
    from farm.models.model import Model

MODELS = {
    "gmm": "farm.models.gmm:Gmm",
    "mlp": "farm.models.mlp:Mlp",
    "cnn": "farm.models.cnn:Cnn",
    "modular": "farm.models.modular:Modular",
    "stream-gmm": "farm.models.stream_gmm:StreamGmm",
    "ms-gmm": "farm.models.ms_gmm:MsGmm",
    "fs-gmm": "farm.models.fs_gmm:FsGmm",
    "supervector": "farm.models.supervector:Supervector",
    "encoder": "farm.models.encoder:Encoder",
}


def model_class(name: str) -> type[Model]:
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. Use one of: {', '.join(MODELS)}.")
    return resolve_name(MODELS[name])
