"""`farm locate`."""

import argparse

from farm.commands.options import (
    add_material_options,
    add_place_options,
    add_set_option,
    add_study_options,
)
from farm.commands.running import run_experiment


def add_options(parser: argparse.ArgumentParser) -> None:
    add_place_options(parser)
    add_material_options(parser)
    add_set_option(parser, "KEY=V1,V2", "the values to try of reach, penalty or checkpoint")
    add_study_options(parser)


def run(options: argparse.Namespace) -> None:
    own = {name: getattr(options, name) for name in ("places", "outlines", "words", "speech")}
    run_experiment(options, lambda study: study.locate(**own, settings=dict(options.set)))
