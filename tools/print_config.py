"""The same as `mv3dmae print-config`."""

import sys

from mv3dmae.cli import main

if __name__ == "__main__":
    main(["print-config", *sys.argv[1:]])
