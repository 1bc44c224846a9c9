"""What the stand-ins for profile stores share: a server on loopback that follows a script and notes what it does.

Their usage: STAND-IN FOLDER [--port PORT] [--tls CERTIFICATE KEY] [--demand 'HEADER: VALUE']...

A stand-in writes its port to FOLDER/port, each profile that it takes as a line of FOLDER/profiles, and each answer as a
line of FOLDER/answers. It removes no repeats. A request first takes a line off FOLDER/script, which says what to do with
it: a status, "page" for a web page, "proxy" for one with the status 400, "slow" to read it slowly, "late" to take it and
answer after a second, "drop" to take it and hang up, or "hold" to take it and never answer. A profile whose name is in
FOLDER/refused is invalid, and one whose name is in FOLDER/limited is past its rate limit.
"""
import argparse
import http.server
import json
import os
import pathlib
import ssl
import threading
import time


class Invalid(Exception):
    pass


def require(condition, reason):
    if not condition:
        raise Invalid(reason)


class Handler(http.server.BaseHTTPRequestHandler):
    """A store adds PATH; take(body, order), which gives the arguments of send(); and failure(status, reason), likewise."""
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    lock = threading.Lock()

    def log_message(self, *_):
        pass

    def append(self, name, entries):
        with self.lock, open(self.server.folder / name, "a") as file:
            file.write("".join(json.dumps(entry) + "\n" for entry in entries))

    def lines(self, name):
        try:
            return (self.server.folder / name).read_text().split()
        except FileNotFoundError:
            return []

    def next_order(self):
        with self.lock:
            orders = self.lines("script")
            if orders:
                (self.server.folder / "script").write_text("\n".join(orders[1:]))
            return orders[0] if orders else None

    def send(self, status, kind, body):
        self.append("answers", [{"status": status, "time": time.time()}])
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        if status == 429 and not self.lines("limited"):
            self.send_header("Retry-After", "2")
        self.end_headers()
        self.wfile.write(body)

    def read_body(self, is_slow):
        size, body = int(self.headers["Content-Length"]), b""
        for step in range(1, 21):
            time.sleep(0.15 * is_slow)
            body += self.rfile.read(size * step // 20 - len(body))
        return body if len(body) == size else None

    def do_POST(self):
        order = self.next_order()
        body = self.read_body(order == "slow")
        if body is None:
            self.close_connection = True
        elif not self.path.endswith(self.PATH):
            self.send(*self.failure(404, "no such procedure"))
        elif any(self.headers[name] != value for name, value in self.server.demands):
            self.send(*self.failure(401, "who are you"))
        elif order == "page":
            self.send(200, "text/html", b"please log in")
        elif order == "proxy":
            self.send(400, "text/html", b"this port is for HTTPS")
        elif order and order.isdigit():
            self.send(*self.failure(int(order), "as the script says"))
        else:
            self.judge(body, order)

    def judge(self, body, order):
        try:
            answer = self.take(body, order)
        except (Invalid, ValueError, IndexError, OSError) as error:
            answer = self.failure(400, str(error))
        if order in ("drop", "hold"):
            self.append("answers", [{"status": order}])
            self.close_connection = True
            self.rfile.read(order == "hold")
        else:
            time.sleep(order == "late")
            self.send(*answer)


def serve(handler):
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--tls", nargs=2)
    parser.add_argument("--demand", action="append", default=[])
    options = parser.parse_args()
    server = http.server.ThreadingHTTPServer(("127.0.0.1", options.port), handler)
    server.folder, server.demands = options.folder, [demand.split(": ") for demand in options.demand]
    if options.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*options.tls)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    options.folder.mkdir(exist_ok=True)
    for name in "profiles", "answers":
        (options.folder / name).touch()
    (options.folder / "port.new").write_text(str(server.server_port))
    os.rename(options.folder / "port.new", options.folder / "port")
    server.serve_forever()
