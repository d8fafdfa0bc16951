"""The same as `mv3dmae create-data`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["create-data", *sys.argv[1:]])
