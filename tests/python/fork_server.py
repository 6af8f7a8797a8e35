"""Imports TensorFlow once, and then forks a process for each request of fork_client.py.

Importing loads no driver and sets up no device, so each forked process does both for itself.
"""

import gc
import os
import pickle
import signal
import socket
import sys
import threading
import types
from pathlib import Path


def wait_for_a_request(listener, folder):
    """Returns only in a new child, with that child's connection to its client."""
    test_run = int((folder / "pid").read_text())
    # Nothing waits for these children, so they must not become zombies.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener.settimeout(1)
    while True:
        try:
            connection, _ = listener.accept()
        except TimeoutError:
            try:
                os.kill(test_run, 0)  # This sends nothing, and fails if that process has gone.
                folder.stat()
            except OSError:
                os._exit(0)
            continue
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return connection
        connection.close()


def supervise(child, connection):
    """Tells the client how the child ended, and ends the child if the client is killed first."""

    def kill_with_the_client():
        try:
            connection.recv(1)
        finally:
            os.kill(child, signal.SIGKILL)

    try:
        threading.Thread(target=kill_with_the_client, daemon=True).start()
        connection.sendall(b"%d\n" % child)
        connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    finally:
        os._exit(0)


def run_as_main(arguments):
    """As `python -c SOURCE ...` or `python FILE ...` would."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    if arguments[0] == "-c":
        name, source = "<string>", arguments.pop(1)
        sys.path[0] = ""
    else:
        name = main.__file__ = os.path.abspath(arguments[0])
        source = Path(name).read_text()
        sys.path[0] = os.path.dirname(name)
    sys.argv = arguments
    exec(compile(source, name, "exec"), vars(main))


def serve(listener, log):
    inherited = dict(os.environ)
    import numpy as np
    import tensorflow  # noqa: F401

    set_by_importing = dict(os.environ.items() - inherited.items())
    sys.stdout.flush()
    said_by_importing = log.read_bytes()
    # Without this, each child's garbage collector would visit, and so copy, all these objects.
    gc.freeze()

    connection = wait_for_a_request(listener, log.parent)
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as request:
        arguments, environment, folder = pickle.load(request)
    if child := os.fork():
        for stream in streams:
            os.close(stream)
        supervise(child, connection)

    connection.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    # Repeat what the import printed, since tests look for its warnings in standard error.
    os.write(2, said_by_importing)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment | set_by_importing)
    np.random.seed()  # A script that sets no seed must not repeat its siblings' numbers.
    run_as_main(arguments)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2]))
