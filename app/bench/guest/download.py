"""Downloads MIB mebibytes from a URL's host, drops them, and prints the MiB/s.

Like the stream's own speed test, it reads into one large buffer and does no more.
"""
import socket
import ssl
import sys
import time

scheme, host = sys.argv[1].split("://")
mib = int(sys.argv[2])
connection = socket.create_connection((host, 443 if scheme == "https" else 80))
if scheme == "https":
    connection = ssl.create_default_context().wrap_socket(connection, server_hostname=host)
connection.sendall(f"GET /bytes/{mib} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n".encode())
buffer = bytearray(1 << 20)
began, size = time.monotonic(), 0
while n := connection.recv_into(buffer):
    size += n
if size < mib << 20:
    sys.exit(f"only {size} bytes came")
print(mib / (time.monotonic() - began))
