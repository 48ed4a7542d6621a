"""What a rule starts: hands the worker's arguments to a warm process, or else becomes the worker.

It runs as a script with `python -S`, and imports next to nothing, as a run starts it hundreds of times.
"""

import marshal
import os
import sys
from _socket import AF_UNIX, SCM_RIGHTS, SOL_SOCKET, socket

STARTED = b"+"


def socket_name(cores: str, gpus: str | None = None) -> str:
    """Libraries fix their threads when they are imported, so each count has a warm process of its own."""
    return "plain" if gpus is None else f"network-{cores}"


def _hand_over(folder: str, arguments: list[str]) -> socket | None:
    connection = socket(AF_UNIX)
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (1, 2))
    request = marshal.dumps((arguments, dict(os.environ)))
    try:
        connection.connect(f"{folder}/{socket_name(*arguments[3:])}")
        connection.sendmsg([len(request).to_bytes(4)], [(SOL_SOCKET, SCM_RIGHTS, streams)])
        connection.sendall(request)
        return connection if connection.recv(1) == STARTED else None
    except OSError:
        return None  # as on a cluster's node


def main(folder: str, *arguments: str) -> int:
    try:
        connection = _hand_over(folder, list(arguments))
    except KeyboardInterrupt:
        return 1
    if not connection:
        os.execv(sys.executable, [sys.executable, "-m", "seldflow.runtime.worker", *arguments])
    try:
        status = connection.recv(1)
    except KeyboardInterrupt:
        status = connection.recv(1)  # the worker was interrupted too, and is tidying up
    if not status:
        print(f"Error in {arguments[0]}: it was killed, perhaps for lack of memory.", file=sys.stderr)
    return status[0] if status else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
