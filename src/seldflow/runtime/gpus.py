"""Sharing one machine's GPUs among jobs, without importing torch."""

import fcntl
import os
import time
from pathlib import Path


def local_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    present = [str(number) for number, _ in enumerate(Path("/dev").glob("nvidia[0-9]*"))]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (
        present if visible is None or not present else [n for n in visible.split(",") if n not in ("", "-1")]
    )


def reserve(count: int, locks: Path) -> None:
    """Until this process ends, let it see only `count` GPUs that no other job of the project holds.

    Snakemake counts GPUs but does not say which. A scheduler that hands out just `count` has chosen already.
    """
    gpus = local_gpus()
    if len(gpus) <= count:
        return
    locks.mkdir(parents=True, exist_ok=True)
    while True:
        held = {}
        for number, name in enumerate(gpus):
            descriptor = os.open(locks / f"{os.uname().nodename}-{number}", os.O_CREAT | os.O_RDWR, 0o666)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held[name] = descriptor
            except BlockingIOError:
                os.close(descriptor)
            if len(held) == count:
                os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(held)
                return
        for descriptor in held.values():
            os.close(descriptor)
        time.sleep(1)
