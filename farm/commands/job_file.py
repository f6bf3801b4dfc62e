"""A job file: a command and its long options, in YAML."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from farm.errors import InputError


def read_job(path: Path) -> dict[str, Any]:
    """Every value stays text, so that a dialect called `no` or a speaker `007` survives."""
    import yaml

    try:
        job = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(job, dict) or "command" not in job:
        raise InputError(
            f"{path} names no command. Begin it with a line like `command: calibrate`."
        )
    return job


def job_arguments(path: Path, command: str) -> Iterator[str]:
    """The file's options, as they would be typed."""
    job = read_job(path)
    if (own := job.pop("command")) != command:
        raise InputError(f"{path} is a job for another command. Run `farm {own} --job {path}`.")
    for name, value in job.items():
        option = "--" + name.replace("_", "-")
        if isinstance(value, dict):
            yield from (f"{option}={key}={_joined(item)}" for key, item in value.items())
        elif value in ("true", "false"):
            yield from [option] * (value == "true")
        else:
            yield f"{option}={_joined(value)}"


def _joined(value: object) -> str:
    items = map(str, value) if isinstance(value, list) else None
    return str(value) if items is None else ",".join(f'"{i}"' if "," in i else i for i in items)
