"""`python -m mv3dmae` is the `mv3dmae` command."""

from mv3dmae.cli import main

main()
