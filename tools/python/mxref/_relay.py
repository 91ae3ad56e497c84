"""The filter that testing.check gives mxref. It passes stdin and stdout to check's process."""

import os
import socket

with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(os.environ["MXREF_RELAY"])
    socket.send_fds(connection, [b"!"], [0, 1])
    os.close(0)
    os.close(1)
    connection.recv(1)
