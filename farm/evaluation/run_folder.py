"""Read back the folder that an experiment wrote."""

import json
from pathlib import Path
from typing import Any

from farm.errors import InputError

RESULT_FORMAT = 1


def read_result(folder: Path) -> dict[str, Any]:
    file = folder / "result.json"
    if not file.is_file():
        raise InputError(f"{folder} holds no result.json. Name the --out folder of a finished run.")
    try:
        result = json.loads(file.read_bytes())
        newer = result["format"] > RESULT_FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is damaged ({error!r}). Run the experiment again.") from None
    if newer:
        raise InputError(f"{file} was written by a newer Dialect Farm. Upgrade to read it.")
    return result
