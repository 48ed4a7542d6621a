"""Warm processes, from which the jobs on the controller's machine are forked.

Importing PyTorch takes longer than predicting a split does. A warm process imports each stage once. It ends
with the controller, and a job ends with the client that its rule started.
"""

import atexit
import marshal
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from seldflow.runtime import client, worker

_started: dict[str, subprocess.Popen[bytes]] = {}


@cache
def folder() -> Path:
    """Only this user can reach the sockets in it."""
    path = Path(tempfile.mkdtemp(prefix="seldflow-"))
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


def start(cores: int, *, network: bool) -> None:
    sizes = [str(cores), "0"] if network else [str(cores)]
    if (name := client.socket_name(*sizes)) in _started:
        return
    # Where a socket cannot be made, as under a very long TMPDIR, jobs start cold.
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(os.fspath(folder() / name))
        listener.listen(socket.SOMAXCONN)
        _started[name] = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno()), *sizes],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )


def _serve(descriptor: str, cores: str, gpus: str | None = None) -> None:
    worker.set_up_libraries(int(cores), network=gpus is not None)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # finished jobs need no collecting
    listener = socket.socket(fileno=int(descriptor))
    # Standard input becomes readable when the controller is gone.
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with listener.accept()[0] as connection, suppress(OSError, EOFError):
            size, streams, _, _ = socket.recv_fds(connection, 4, 2)
            arguments, environment = marshal.loads(connection.recv(int.from_bytes(size), socket.MSG_WAITALL))
            _import_stage(arguments[0])
            if os.fork() == 0:
                listener.close()
                _work(connection, streams, arguments, environment)
            for stream in streams:
                os.close(stream)


@cache
def _import_stage(stage: str) -> None:
    # A module that cannot be imported fails again in the job, which has a log to say so.
    with suppress(Exception):
        module = import_module(f"seldflow.jobs.{stage}")
        if hasattr(module, "warm_up"):
            module.warm_up()


def _work(
    connection: socket.socket, streams: list[int], arguments: list[str], environment: dict[str, str]
) -> None:
    status = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for number, stream in enumerate(streams, 1):
            os.dup2(stream, number)
        os.environ.update(environment)
        connection.sendall(client.STARTED)
        threading.Thread(target=_end_with_client, args=[connection], daemon=True).start()
        status = worker.main(*arguments)
    except BaseException as error:
        print(f"Error in {arguments[0]}: {error!r}", file=sys.stderr)
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
            connection.sendall(bytes([status]))
        os._exit(status)


def _end_with_client(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.recv(1)
    os._exit(1)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _serve(*sys.argv[1:])
    os._exit(0)
