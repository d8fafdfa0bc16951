"""The same as `mv3dmae browse-dataset`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["browse-dataset", *sys.argv[1:]])
