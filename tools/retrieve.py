"""The same as `mv3dmae retrieve`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["retrieve", *sys.argv[1:]])
