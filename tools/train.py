"""The same as `mv3dmae train`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
