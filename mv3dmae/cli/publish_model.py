"""Copy a checkpoint without its optimiser state, named by date and hash."""

import argparse
import datetime
import hashlib
import tempfile
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a checkpoint or a work directory")
    parser.add_argument("out", type=Path, help="NAME.pth is written as NAME_DATE-HASH.pth")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.engine.checkpoint import find_checkpoint, read_checkpoint, write_checkpoint

    checkpoint = read_checkpoint(find_checkpoint(args.checkpoint))
    checkpoint.pop("training", None)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.out.parent) as folder:
        draft = Path(folder) / "draft.pth"
        write_checkpoint(draft, checkpoint)
        with draft.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:8]
        name = f"{args.out.name.removesuffix('.pth')}_{datetime.date.today():%Y%m%d}-{digest}.pth"
        print(draft.replace(args.out.with_name(name)))
