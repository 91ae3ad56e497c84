"""
Forks an adapter from a process that has already imported its library.

Diagnosis starts an adapter several times, and importing torch takes far longer than answering.
`fork_server.py serve SOCKET ADAPTER` imports it once. `fork_server.py call SOCKET` then acts as the
adapter.
"""

import os
import runpy
import socket
import sys
import traceback

STANDARD_DESCRIPTORS = [0, 1, 2]


def run_adapter(connection: socket.socket, adapter: str) -> None:
    client_descriptors = socket.recv_fds(connection, 1, len(STANDARD_DESCRIPTORS))[1]
    for client_descriptor, descriptor in zip(client_descriptors, STANDARD_DESCRIPTORS, strict=True):
        os.dup2(client_descriptor, descriptor)
    runpy.run_path(adapter, run_name="__main__")
    sys.stdout.flush()
    connection.send(b"done")


def serve_adapter(listener: socket.socket, adapter: str) -> None:
    sys.path.insert(0, os.path.dirname(adapter))
    runpy.run_path(adapter)
    listener.listen()
    print("ready", flush=True)
    while True:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                try:
                    run_adapter(connection, adapter)
                except Exception:
                    traceback.print_exc()
                finally:
                    os._exit(0)


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as endpoint:
        if sys.argv[1] == "serve":
            endpoint.bind(sys.argv[2])
            serve_adapter(endpoint, sys.argv[3])
        endpoint.connect(sys.argv[2])
        socket.send_fds(endpoint, [b"!"], STANDARD_DESCRIPTORS)
        sys.exit(0 if endpoint.recv(4) else 1)
