"""The same as `gridarena train`. Try `python train.py --help`."""

import sys

from gridarena.cli import run

if __name__ == "__main__":
    run("train", sys.argv[1:])
