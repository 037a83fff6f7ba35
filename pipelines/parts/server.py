"""Sends lines to every TCP client, and knows which client did not get them all."""

import collections
import contextlib
import socket
import threading
import time

FRAMES_BEHIND = 10_000  # a client that lags more is dropped, so that it cannot fill the memory


class Client(threading.Thread):
    def __init__(self, server: "Server", connection: socket.socket, name: str) -> None:
        super().__init__(name=name, daemon=True)
        self.server, self.connection = server, connection
        self.waiting = collections.deque(line for frame in server.backlog for line in frame)
        self.sent_to = server.frames  # the count of frames when it last lacked nothing
        self.lost = False

    def run(self) -> None:
        # A client that hangs up has lost nothing that it wanted.
        with self.connection, contextlib.suppress(ConnectionError):
            self.connection.settimeout(0.1)
            while not self.lost and (data := self.take()):
                self.send(memoryview(data))
            self.connection.shutdown(socket.SHUT_WR)
            self.discard_input()
        with self.server.changed:
            self.server.clients.remove(self)
            self.server.losers += [self.name] * self.lost
            self.server.changed.notify_all()

    def take(self) -> bytes:
        with self.server.changed:
            self.server.changed.wait_for(lambda: self.waiting or self.server.ended)
            data = b"".join(self.waiting)
            self.waiting.clear()
            self.sent_to = self.server.frames
            return data

    def send(self, data: memoryview) -> None:
        progress = time.monotonic()
        while data and not self.lost:
            with contextlib.suppress(TimeoutError):
                data = data[self.connection.send(data) :]
                progress = time.monotonic()
            ended = self.server.ended
            stalled = bool(ended) and time.monotonic() - max(progress, ended) > self.server.patience
            self.lost = stalled or self.server.frames - self.sent_to > FRAMES_BEHIND

    def discard_input(self) -> None:
        """To close with unread input would reset the connection, and lose what is on its way."""
        self.connection.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            self.connection.recv(1 << 24)


class Server:
    def __init__(self, host: str, port: int, backlog: int, patience: float) -> None:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        self.listener = socket.create_server(address, family=family)
        self.patience = patience
        self.changed = threading.Condition()  # guards all that follows
        self.backlog: collections.deque[list[bytes]] = collections.deque(maxlen=backlog)
        self.clients: list[Client] = []
        self.losers: list[str] = []
        self.frames = 0
        self.ended = 0.0  # when, once it has
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            try:
                connection, (host, port, *_) = self.listener.accept()
            except OSError:  # such as at the limit of open files, until a client leaves
                time.sleep(0.1)
                continue
            with self.changed:
                self.clients.append(Client(self, connection, f"{host}:{port}"))
                self.clients[-1].start()

    def send(self, line: bytes, begins_frame: bool) -> None:
        with self.changed:
            if begins_frame:
                self.backlog.append([])
                self.frames += 1
            self.backlog[-1].append(line)
            for client in self.clients:
                client.waiting.append(line)
            self.changed.notify_all()

    def finish(self) -> list[str]:
        """Waits for the clients, and names those that were dropped."""
        with self.changed:
            self.ended = time.monotonic()
            self.changed.notify_all()
            self.changed.wait_for(lambda: not self.clients)
            return self.losers
