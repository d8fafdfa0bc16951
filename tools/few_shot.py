"""The same as `mv3dmae few-shot`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["few-shot", *sys.argv[1:]])
