"""`farm cache`."""

import argparse

from farm.commands.corpus.options import comma_list
from farm.errors import InputError
from farm.files import farm_home
from farm.runtime.disk_use import PRUNABLE, disk_use, prune

_KEPT = {
    "artifacts": "MLflow's reports and models",
    "audio": "what the check found in each recording",
    "drawings": "the newest charts",
    "mlflow.db": "MLflow's runs",
    "outbox": "results that wait for MLflow",
}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--prune",
        metavar="PARTS",
        type=comma_list,
        help=f"delete what can be made again: any of {', '.join(PRUNABLE)}, or all",
    )
    parser.add_argument(
        "--older-than", metavar="DAYS", type=float, help="prune only files made before then"
    )


def run(options: argparse.Namespace) -> None:
    home = farm_home()
    if options.older_than is not None and not options.prune:
        raise InputError("--older-than goes with --prune, as in --prune fits --older-than 30.")
    if options.prune:
        parts = list(PRUNABLE) if options.prune == ["all"] else options.prune
        if unknown := [part for part in parts if part not in PRUNABLE]:
            raise InputError(f"--prune {unknown[0]}: use any of {', '.join(PRUNABLE)}, or all.")
        freed = sum(prune(home, part, options.older_than or 0) for part in parts)
        print(f"Freed {freed / 2**20:,.1f} MB.")
    print(home)
    for name, (files, size) in disk_use(home).items():
        meaning = PRUNABLE.get(name) or f"{_KEPT.get(name, 'other')} (never pruned)"
        unit = "file" if files == 1 else "files"
        print(f"  {name:<18}{size / 2**20:>10,.1f} MB{files:>10,} {unit:<8}{meaning}")
