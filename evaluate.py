"""The same as `gridarena evaluate`. Try `python evaluate.py --help`."""

import sys

from gridarena.cli import run

if __name__ == "__main__":
    run("evaluate", sys.argv[1:])
