"""The same as `mv3dmae sweep`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["sweep", *sys.argv[1:]])
