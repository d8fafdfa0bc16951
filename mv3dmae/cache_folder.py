"""Where the package keeps what it can make again."""

import atexit
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


def cache_folder() -> Path:
    """Return `$MV3DMAE_CACHE`, else `~/.cache/mv3dmae`, or a temporary folder if that is closed."""
    if chosen := os.environ.get("MV3DMAE_CACHE"):
        return Path(chosen)
    with suppress(OSError, RuntimeError):  # The latter: there is no home.
        usual = Path.home() / ".cache" / "mv3dmae"
        usual.mkdir(parents=True, exist_ok=True)
        if os.access(usual, os.W_OK):
            return usual
    return _private_folder(Path(tempfile.gettempdir()))


@cache
def _private_folder(parent: Path) -> Path:
    """Compiled code and pickles are loaded from it, so nobody else may be able to write there."""
    with suppress(OSError, AttributeError):  # The latter: Windows has no user numbers.
        lasting = parent / f"mv3dmae-{os.getuid()}"
        lasting.mkdir(mode=stat.S_IRWXU, exist_ok=True)
        status = lasting.lstat()
        is_private = status.st_uid == os.getuid() and stat.S_IMODE(status.st_mode) == stat.S_IRWXU
        if is_private and stat.S_ISDIR(status.st_mode):
            return lasting
    fresh = tempfile.mkdtemp(prefix="mv3dmae-", dir=parent)
    atexit.register(shutil.rmtree, fresh, ignore_errors=True)
    return Path(fresh)
