"""A stand-in for Pyroscope's push service, with the rules that its default limits give. stand_in.py has its usage.

As Pyroscope does, it keeps the series of a request that pass, and answers with the error of those that do not. It also
writes each profile to FOLDER/ID.pb.gz.
"""
import collections
import gzip
import hashlib
import json
import re
import time
import uuid

import stand_in
from stand_in import require

NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*")
SIZE_MAX, BURST_MAX, SAMPLES_MAX, LABELS_MAX = 4 << 20, 2 << 20, 16000, 30
AGE_MAX_S, LEAD_MAX_S = 3600, 600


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


class Pyroscope(stand_in.Handler):
    PATH = "/push.v1.PusherService/Push"

    def failure(self, status, reason):
        return status, "application/json", json.dumps({"message": reason}).encode()

    def take_profile(self, series, sample):
        """Gives the failure, if there is one."""
        labels, packed = read_labels(series), last(sample, 1)
        raw = gzip.decompress(packed)
        if len(raw) > BURST_MAX or labels["__name__"] in self.lines("limited"):
            return self.failure(429, "push rate limit exceeded")
        require(labels["__name__"] not in self.lines("refused"), "not this one")
        identity = {"id": str(uuid.UUID(last(sample, 2).decode())), "sha256": hashlib.sha256(packed).hexdigest()}
        entry = {**identity, "labels": labels, **read_profile(raw)}
        (self.server.folder / (entry["id"] + ".pb.gz")).write_bytes(packed)
        self.append("profiles", [entry])
        return None

    def take(self, body, order):
        require(self.headers["Content-Type"] == "application/proto", "unsupported content type")
        failures = []
        for series in map(message, message(body)[1]):
            for sample in map(message, series[2]):
                try:
                    failures.append(self.take_profile(series, sample))
                except stand_in.Invalid as error:
                    failures.append(self.failure(400, str(error)))
        require(failures, "no profiles received")
        return next(filter(None, failures), (200, "application/proto", b""))


if __name__ == "__main__":
    stand_in.serve(Pyroscope)
