"""The same as `mv3dmae get-flops`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["get-flops", *sys.argv[1:]])
