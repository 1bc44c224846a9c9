"""A stand-in for Pyroscope's push service on loopback, with the rules that its default limits give.

Usage: pyroscope.py FOLDER [--port PORT] [--tls CERTIFICATE KEY] [--demand 'HEADER: VALUE']...

It writes its port to FOLDER/port, each profile that it takes as a line of FOLDER/profiles and as ID.pb.gz, and each
answer as a line of FOLDER/answers. A request first takes a line off FOLDER/script, which says what to do with it:
a status, "page" for a web page, "proxy" for one with the status 400, "slow" to read it slowly, "drop" to take it and
hang up, or "hold" to take it and never answer. A profile whose name is in FOLDER/refused is invalid.
"""
import argparse
import collections
import gzip
import hashlib
import http.server
import json
import os
import pathlib
import re
import ssl
import threading
import time
import uuid

PATH = "/push.v1.PusherService/Push"
NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*")
SIZE_MAX, BURST_MAX, SAMPLES_MAX, LABELS_MAX = 4 << 20, 2 << 20, 16000, 30
AGE_MAX_S, LEAD_MAX_S = 3600, 600


class Invalid(Exception):
    pass


def require(condition, reason):
    if not condition:
        raise Invalid(reason)


def varint(data, place):
    value = shift = 0
    while True:
        value |= (data[place] & 0x7f) << shift
        place, shift = place + 1, shift + 7
        if data[place - 1] < 0x80:
            return value, place


def message(data):
    """For each field's number, its values."""
    fields, place = collections.defaultdict(list), 0
    while place < len(data):
        tag, place = varint(data, place)
        value, place = varint(data, place)
        require(tag & 7 in (0, 2), "unexpected wire type")
        if tag & 7 == 2:
            value, place = data[place:place + value], place + value
        fields[tag >> 3].append(value)
    return fields


def last(fields, number, default=0):
    return fields[number][-1] if fields[number] else default


def numbers(values):
    for value in values:
        place = 0
        while isinstance(value, bytes) and place < len(value):
            number, place = varint(value, place)
            yield number
        if isinstance(value, int):
            yield value


def read_labels(series):
    pairs = [(last(pair, 1, b"").decode(), last(pair, 2, b"").decode()) for pair in map(message, series[1])]
    labels = dict(pairs)
    require(len(labels) == len(pairs) <= LABELS_MAX, "too many labels, or one twice")
    require(all(NAME.fullmatch(name) and len(value.encode()) <= 2048 for name, value in pairs), "invalid label")
    require(NAME.fullmatch(labels.get("__name__", "")), "invalid metric name")
    require(labels.get("service_name"), "service name is not provided")
    return labels


def read_profile(raw):
    require(len(raw) <= SIZE_MAX, "the profile exceeds the size limit")
    profile = message(raw)
    strings = [text.decode() for text in profile[6]]
    types = [(strings[last(kind, 1)], strings[last(kind, 2)]) for kind in map(message, profile[1])]
    locations = {last(location, 1): location for location in map(message, profile[4])}
    functions = {last(function, 1) for function in map(message, profile[5])}
    age_s = time.time() - last(profile, 9) / 1e9
    require(age_s <= AGE_MAX_S, "the profile is outside of the ingestion window")
    require(age_s >= -LEAD_MAX_S, "the profile is too far in the future")
    require(len(profile[2]) <= SAMPLES_MAX, "the profile exceeds the samples count limit")
    require(strings[0] == "" and profile[11] and types, "the profile has no types")
    require(not any(re.search("[-:]", name + unit) for name, unit in types), "sample type contains - or :")
    require(0 not in locations and 0 not in functions, "an id is 0")
    require(all(last(message(line), 1) in functions for location in locations.values() for line in location[4]),
            "unknown function")
    totals = [0] * len(types)
    for sample in map(message, profile[2]):
        values = list(numbers(sample[2]))
        require(len(values) == len(types) and set(numbers(sample[1])) <= locations.keys(), "malformed sample")
        totals = [total + value for total, value in zip(totals, values)]
    return {"unix_ms": last(profile, 9) // 10 ** 6, "duration_ns": last(profile, 10), "stacks": len(profile[2]),
            "totals": {name: total for (name, _), total in zip(types, totals)}}


def read_request(body):
    """Each profile's description, its bytes, and its size when unpacked."""
    for series in map(message, message(body)[1]):
        labels = read_labels(series)
        for sample in map(message, series[2]):
            packed = last(sample, 1)
            raw = gzip.decompress(packed)
            identity = {"id": str(uuid.UUID(last(sample, 2).decode())), "sha256": hashlib.sha256(packed).hexdigest()}
            yield {**identity, "labels": labels, **read_profile(raw)}, packed, len(raw)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    lock = threading.Lock()

    def log_message(self, *_):
        pass

    def append(self, name, entries):
        with self.lock, open(self.server.folder / name, "a") as file:
            file.write("".join(json.dumps(entry) + "\n" for entry in entries))

    def lines(self, name):
        path = self.server.folder / name
        return path.read_text().split() if path.exists() else []

    def next_order(self):
        with self.lock:
            orders = self.lines("script")
            if orders:
                (self.server.folder / "script").write_text("\n".join(orders[1:]))
            return orders[0] if orders else None

    def answer(self, status, reason="", kind="application/json"):
        body = json.dumps({"message": reason}).encode() if reason else b""
        self.append("answers", [{"status": status, "reason": reason, "time": time.time()}])
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        if status == 429:
            self.send_header("Retry-After", "2")
        self.end_headers()
        self.wfile.write(body)

    def read_body(self, is_slow):
        size, body = int(self.headers["Content-Length"]), b""
        for step in range(1, 21):
            time.sleep(0.15 * is_slow)
            body += self.rfile.read(size * step // 20 - len(body))
        return body if len(body) == size else None

    def take(self, body):
        require(self.headers["Content-Type"] == "application/proto", "unsupported content type")
        profiles = list(read_request(body))
        require(profiles, "no profiles received")
        require(not any(entry["labels"]["__name__"] in self.lines("refused") for entry, _, _ in profiles), "not this one")
        if sum(size for _, _, size in profiles) > BURST_MAX:
            return False
        for entry, packed, _ in profiles:
            (self.server.folder / (entry["id"] + ".pb.gz")).write_bytes(packed)
        self.append("profiles", [entry for entry, _, _ in profiles])
        return True

    def do_POST(self):
        order = self.next_order()
        body = self.read_body(order == "slow")
        if body is None:
            self.close_connection = True
        elif not self.path.endswith(PATH):
            self.answer(404, "no such procedure")
        elif any(self.headers[name] != value for name, value in self.server.demands):
            self.answer(401, "who are you")
        elif order == "page":
            self.answer(200, "please log in", "text/html")
        elif order == "proxy":
            self.answer(400, "this port is for HTTPS", "text/html")
        elif order and order.isdigit():
            self.answer(int(order), "as the script says")
        else:
            self.judge(body, order)

    def judge(self, body, order):
        try:
            is_taken = self.take(body)
        except (Invalid, ValueError, IndexError, OSError) as error:
            self.answer(400, str(error))
            return
        if order in ("drop", "hold"):
            self.append("answers", [{"status": order}])
            self.close_connection = True
            self.rfile.read(order == "hold")
        else:
            self.answer(*((200, "", "application/proto") if is_taken else (429, "push rate limit exceeded")))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--tls", nargs=2)
    parser.add_argument("--demand", action="append", default=[])
    options = parser.parse_args()
    server = http.server.ThreadingHTTPServer(("127.0.0.1", options.port), Handler)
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


if __name__ == "__main__":
    main()
