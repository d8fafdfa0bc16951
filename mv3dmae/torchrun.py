"""torchrun, with time for the ranks to finish a step and save after SIGTERM.

torchrun kills them after 30 seconds, and torch 2.11 has no setting for that.
"""

import os
import signal

from torch.distributed import run
from torch.distributed.elastic.multiprocessing.api import PContext

SHUTDOWN_SECONDS = int(os.environ.get("TORCH_ELASTIC_SHUTDOWN_TIMEOUT", "300"))
_close = PContext.close


def close_patiently(
    ranks: PContext, death_sig: signal.Signals | None = None, timeout: int = 30
) -> None:
    """Wait longer only when passing on a signal; after a rank's failure, nothing can be saved."""
    _close(ranks, death_sig, SHUTDOWN_SECONDS if death_sig else timeout)


if __name__ == "__main__":
    PContext.close = close_patiently  # type: ignore[assignment,method-assign]
    run.main()
