"""Serves port 7000. After "s" it sends MIB mebibytes; after "r" it drops as many, and answers.

Like the stream's own speed test, it does no more than that.
"""
import os
import socket
import sys

size = int(sys.argv[1]) << 20
buffer = bytearray(1 << 20)
block = os.memfd_create("block")
os.write(block, buffer)
with socket.create_server(("127.0.0.1", 7000)) as server:
    while True:
        connection, _ = server.accept()
        with connection:
            order, left = connection.recv(1), size
            while order == b"s" and left:
                left -= os.sendfile(connection.fileno(), block, 0, min(left, len(buffer)))
            while order == b"r" and (n := connection.recv_into(buffer, 0, socket.MSG_TRUNC)):
                if not (left := left - n):
                    connection.sendall(b".")
