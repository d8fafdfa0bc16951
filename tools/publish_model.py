"""The same as `mv3dmae publish-model`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["publish-model", *sys.argv[1:]])
