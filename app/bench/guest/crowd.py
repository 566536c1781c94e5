"""Opens COUNT connections at once, and prints how many got their answer."""
import socket
import sys

connections = [socket.create_connection(("plain.test", 80), timeout=120) for _ in range(int(sys.argv[1]))]
for connection in connections:
    connection.sendall(b"GET /crowd HTTP/1.1\r\nHost: plain.test\r\nConnection: close\r\n\r\n")
print(sum(connection.makefile("rb").read().endswith(b"all here") for connection in connections))
