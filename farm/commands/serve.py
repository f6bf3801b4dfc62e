"""`farm serve`."""

import argparse

from farm.commands.options import add_model_argument
from farm.commands.running import load_model
from farm.errors import InputError


def add_options(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--port", type=int, default=8000, help="on 127.0.0.1 (default: 8000)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(options: argparse.Namespace) -> None:
    if not 0 <= options.port < 65536:
        raise InputError(f"--port must be from 1 to 65535, not {options.port}.")
    predictor = load_model(options)
    from farm.serving.server import serve

    serve(predictor, options.port, opens_browser=not options.no_browser)
