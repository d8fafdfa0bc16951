"""Time this package beside plain versions. See docs/speed.md."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))  # The benchmarks are not installed.
    from benchmarks.cli import main

    main()
