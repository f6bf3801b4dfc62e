"""`python -m farm.ensemble`, another spelling of `farm ensemble`."""

import sys

from farm.commands import main

if __name__ == "__main__":
    raise SystemExit(main(["ensemble", *sys.argv[1:]]))
