"""HTTP on 127.0.0.1.

Other users of the machine can reach that address, so every path begins with a secret. Other sites
in the user's browser can too, so the Host and the Origin must be this machine's.
"""

import hmac
import json
import re
import secrets
import socketserver
import sys
import threading
import zlib
from collections.abc import Iterable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from page.bands import in_bands
from page.request import Refusal, Request
from page.session import Session

MOST_CONNECTIONS = 64
LONGEST_BODY = 4096  # bytes
PATIENCE = 60  # seconds, for a connection that neither sends nor reads
# With any port, since that of a tunnel's near end may differ.
LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?")
ZLIB_HEADER, LAST_BLOCK = b"\x78\x01", b"\x03\x00"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
FILES = {path.name: path for path in Path(__file__).with_name("web").iterdir()}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _deflated(part: bytes, strategy: int) -> bytes:
    """A piece of a deflate stream, which others can follow."""
    packer = zlib.compressobj(1, wbits=-zlib.MAX_WBITS, strategy=strategy)
    return packer.compress(part) + packer.flush(zlib.Z_SYNC_FLUSH)


def _packed(answer: dict[str, Any], levels: bytes) -> bytes:
    """As web/link.js reads it, in zlib's format. Looking only for runs is fast, and the noise in a
    picture has no other repeats."""
    text = json.dumps(answer, separators=(",", ":"), allow_nan=False).encode()
    head = len(text).to_bytes(4, "little") + text
    pieces = [_deflated(head, zlib.Z_DEFAULT_STRATEGY)]
    pieces += in_bands(lambda band: _deflated(levels[band], zlib.Z_RLE), len(levels))
    checksum = zlib.adler32(levels, zlib.adler32(head)).to_bytes(4, "big")
    return b"".join([ZLIB_HEADER, *pieces, LAST_BLOCK, checksum])


class _Handler(BaseHTTPRequestHandler):
    server: "Server"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = PATIENCE

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send(self, status: int, length: int, parts: Iterable[bytes], **headers: str) -> None:
        self.send_response(status)
        for name, value in {**HEADERS, **headers, "Content-Length": str(length)}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        for part in parts:
            self.wfile.write(part)

    def _refuse(self, status: HTTPStatus, why: str) -> None:
        """It ends the connection, on which a body may lie unread."""
        text = why.encode(errors="replace")
        kind = "text/plain; charset=utf-8"
        self._send(status, len(text), [text], Content_Type=kind, Connection="close")

    def _admitted(self) -> str | None:
        """The path behind the secret; or None, once the request is refused."""
        host = self.headers.get("Host", "")
        ours = f"http://{host}"
        origin = self.headers.get("Origin", ours if self.command == "GET" else "")
        secret, slash, name = self.path.partition("?")[0][1:].partition("/")
        if not LOCAL_HOST.fullmatch(host):
            why = "Open this page as 127.0.0.1 or localhost; from afar, through ssh -L."
        elif origin != ours:
            why = "Only the page itself may send requests."
        elif not (slash and hmac.compare_digest(secret.encode(), self.server.secret.encode())):
            why = "Open the whole address that the server printed. It is new at each start."
        else:
            return name
        self._refuse(HTTPStatus.FORBIDDEN, why)
        return None

    def do_GET(self) -> None:
        name = self._admitted()
        if name is None:
            return
        if name == "table.csv":
            length, parts = self.server.session.spool.download()
            kind = "text/csv; charset=utf-8"
            self._send(200, length, parts, Content_Type=kind, Content_Disposition="attachment")
        elif path := FILES.get(name or "index.html"):
            text = path.read_bytes()
            self._send(200, len(text), [text], Content_Type=f"{TYPES[path.suffix]}; charset=utf-8")
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        name = self._admitted()
        if name is None:
            return
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > LONGEST_BODY:
            why = f"A request states its length, of at most {LONGEST_BODY} bytes."
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, why)
            return
        try:
            request = Request.parse(self.rfile.read(int(length)))
            body = _packed(*self.server.session.answer(name, request))
        except Refusal as refusal:
            self._refuse(HTTPStatus.BAD_REQUEST, str(refusal))
        else:
            kind = "application/octet-stream"
            self._send(200, len(body), [body], Content_Type=kind, Content_Encoding="deflate")


class Server(socketserver.ThreadingTCPServer):
    session: Session
    allow_reuse_address = daemon_threads = True
    request_queue_size = MOST_CONNECTIONS

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.port: int = self.server_address[1]
        self.secret = secrets.token_hex(12)
        self._free = threading.Semaphore(MOST_CONNECTIONS)

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.port}/{self.secret}/"

    def start(self, session: Session) -> None:
        self.session = session
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._free.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        finally:
            self._free.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser may leave at any time."""
        if not isinstance(sys.exc_info()[1], ConnectionError | TimeoutError):
            super().handle_error(request, client_address)
