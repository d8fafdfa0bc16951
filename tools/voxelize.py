"""The same as `mv3dmae voxelize`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["voxelize", *sys.argv[1:]])
