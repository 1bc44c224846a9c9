"""A stand-in for a receiver of OTLP/HTTP, which decodes and checks as otlp.py does. stand_in.py has its usage.

A profile's name is that of its sample type. Profiles that are refused make a partial success, and the request's others are
kept. The script can also say "warn", to take a request with a warning.
"""
import gzip
import hashlib

from google.protobuf import message, wrappers_pb2
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as service

import otlp
import stand_in
from stand_in import require

PROTOBUF = "application/x-protobuf"


class Receiver(stand_in.Handler):
    PATH = "/v1development/profiles"

    def failure(self, status, reason):
        # google.rpc.Status has its message in field 2, where a wrapper has its text in field 1.
        return status, PROTOBUF, b"\x12" + wrappers_pb2.StringValue(value=reason).SerializeToString()[1:]

    def is_listed(self, profile, name):
        return profile["type"].split("/")[0] in self.lines(name)

    def take(self, body, order):
        require(self.headers["Content-Type"] == PROTOBUF, "unsupported content type")
        raw = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
        try:
            profiles = otlp.read_profiles(service.ExportProfilesServiceRequest.FromString(raw))
        except message.DecodeError as error:
            raise stand_in.Invalid(error)
        if any(self.is_listed(profile, "limited") for profile in profiles):
            return self.failure(429, "rate limit exceeded")
        kept = [{**profile, "samples": len(profile["samples"]), "sha256": hashlib.sha256(body).hexdigest(), "raw_size": len(raw)}
                for profile in profiles if not self.is_listed(profile, "refused")]
        self.append("profiles", kept)
        response = service.ExportProfilesServiceResponse()
        if len(kept) < len(profiles):
            response.partial_success.rejected_profiles = len(profiles) - len(kept)
            response.partial_success.error_message = "not this one" + ", really" * 200
        elif order == "warn":
            response.partial_success.error_message = "this version ends soon"
        return 200, PROTOBUF, response.SerializeToString()


if __name__ == "__main__":
    stand_in.serve(Receiver)
