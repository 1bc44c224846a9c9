"""Decodes OTLP profiles with OpenTelemetry's own classes, and checks the rules that those do not.

Usage: otlp.py FILE

It prints a line of JSON for each profile.
"""
import json
import pathlib
import sys

from opentelemetry.proto.profiles.v1development import profiles_pb2

from stand_in import require

TABLES = ("mapping", "location", "function", "link", "string", "attribute", "stack")


def plain(value):
    return getattr(value, value.WhichOneof("value"))


def unique(pairs):
    require(len(dict(pairs)) == len(pairs), "an attribute's key occurs twice")
    return dict(pairs)


class Dictionary:
    """Looks entries up, and notes which were used."""

    def __init__(self, message):
        self.tables = {name: list(getattr(message, name + "_table")) for name in TABLES}
        self.used = {name: {0} for name in TABLES}
        self.frames = {}
        for name, table in self.tables.items():
            entries = [entry.encode() if name == "string" else entry.SerializeToString() for entry in table]
            zero = profiles_pb2.Link(trace_id=bytes(16), span_id=bytes(8)).SerializeToString() if name == "link" else b""
            require(entries[:1] == [zero], f"the {name} table does not start with its zero entry")
            require(len(set(entries)) == len(entries), f"the {name} table has an entry twice")

    def get(self, name, index):
        require(0 <= index < len(self.tables[name]), f"an index is outside the {name} table")
        self.used[name].add(index)
        return self.tables[name][index]

    def text(self, index):
        return self.get("string", index)

    def attributes(self, owner):
        entries = [self.get("attribute", index) for index in owner.attribute_indices]
        return unique([(self.text(entry.key_strindex), plain(entry.value)) for entry in entries])

    def value_type(self, kind):
        return self.text(kind.type_strindex) + "/" + self.text(kind.unit_strindex)

    def function(self, line):
        function = self.get("function", line.function_index)
        indexes = function.name_strindex, function.system_name_strindex, function.filename_strindex
        texts = [self.text(index) for index in indexes]
        require(any(texts), "a function has no name and no file")
        return {"name": texts[0], "file": texts[2], "line": line.line}

    def location(self, index):
        if index not in self.frames:
            location = self.get("location", index)
            mapping = self.get("mapping", location.mapping_index)
            require(not location.mapping_index or mapping.memory_start <= location.address < mapping.memory_limit,
                    "an address is outside its mapping")
            facts = {"module": self.text(mapping.filename_strindex), **self.attributes(mapping), **self.attributes(location)}
            self.frames[index] = [{**self.function(line), **facts} for line in location.lines]
        return self.frames[index]

    def stack(self, index):
        return [frame for location in self.get("stack", index).location_indices for frame in self.location(location)]

    def check_all_used(self):
        for name, table in self.tables.items():
            require(len(self.used[name]) == len(table), f"the {name} table has an unused entry")


def read_profile(dictionary, profile):
    identities = {(sample.stack_index, frozenset(sample.attribute_indices), sample.link_index) for sample in profile.samples}
    require(len(identities) == len(profile.samples) > 0, "equal samples are not merged, or there is none")
    require(all(len(sample.values) == 1 and not sample.timestamps_unix_nano for sample in profile.samples),
            "a sample has not just one value")
    require(len(profile.profile_id) in (0, 16) and profile.profile_id != bytes(16), "a profile's id is invalid")
    return {"type": dictionary.value_type(profile.sample_type), "period_type": dictionary.value_type(profile.period_type),
            "period": profile.period, "unix_ms": profile.time_unix_nano // 10 ** 6, "duration_ns": profile.duration_nano,
            "id": profile.profile_id.hex(), "attributes": dictionary.attributes(profile),
            "total": sum(sample.values[0] for sample in profile.samples),
            "samples": [{"value": sample.values[0], "frames": dictionary.stack(sample.stack_index),
                         **dictionary.attributes(sample)} for sample in profile.samples]}


def read_profiles(message):
    """Takes a file's message or a request."""
    size = message.ByteSize()
    message.DiscardUnknownFields()
    require(message.ByteSize() == size, "a field is unknown")
    dictionary, profiles = Dictionary(message.dictionary), []
    for owner in message.resource_profiles:
        resource = unique([(pair.key, plain(pair.value)) for pair in owner.resource.attributes])
        profiles += [{"resource": resource, "scope": scope.scope.name, **read_profile(dictionary, profile)}
                     for scope in owner.scope_profiles for profile in scope.profiles]
    dictionary.check_all_used()
    return profiles


if __name__ == "__main__":
    for described in read_profiles(profiles_pb2.ProfilesData.FromString(pathlib.Path(sys.argv[1]).read_bytes())):
        print(json.dumps(described))
