"""The MCP server that a client starts: it joins its input and output to the bridge's socket.

It runs as a script, with no package around it, so that it starts in milliseconds.
"""

import os
import socket
import sys
import threading


def main(path: str) -> None:
    bridge = socket.socket(socket.AF_UNIX)
    bridge.connect(path)

    def forward() -> None:
        while data := os.read(0, 65536):
            bridge.sendall(data)
        bridge.shutdown(socket.SHUT_WR)

    threading.Thread(target=forward, daemon=True).start()
    while data := bridge.recv(65536):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
