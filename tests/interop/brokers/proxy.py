"""Usage: proxy.py HOST [doubles]  Passes connections on to HOST, and may repeat each PUBLISH."""

import selectors
import socket
import sys

selector = selectors.DefaultSelector()
server = socket.create_server(("127.0.0.1", 1883))
selector.register(server, selectors.EVENT_READ)
while True:
    key, _ = selector.select()[0]
    if key.fileobj is server:
        near, far = server.accept()[0], socket.create_connection((sys.argv[1], 1883))
        selector.register(near, selectors.EVENT_READ, (far, False))
        selector.register(far, selectors.EVENT_READ, (near, "doubles" in sys.argv))
        continue
    other, doubles = key.data
    data = key.fileobj.recv(4096)
    other.sendall(data * 2 if doubles and data.startswith(b"\x30") else data)
    if not data:
        for sock in (key.fileobj, other):
            selector.unregister(sock)
            sock.close()
