"""The same as `mv3dmae test`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["test", *sys.argv[1:]])
