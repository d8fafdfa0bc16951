"""The same as `mv3dmae analyze-logs`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["analyze-logs", *sys.argv[1:]])
