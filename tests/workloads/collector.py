"""A server for the agent on a loopback port, which decodes OTLP with the official package.

    collector.py serve [ANSWER...]   prints its port, and then a line of JSON for each request
    collector.py file PATH           prints the samples of a request in a file
    collector.py scrape URL          prints metrics, as Prometheus's own parser reads them

Requests get the given answers in turn, and then 200. An answer is a status, `STATUS:SECONDS` for a
Retry-After, `hang-up`, `slow` or `partial`. While a file named `down` exists, all get 503.
The body of each accepted pprof is kept in a file. The packages are imported by name, as the type
checker does not have them.
"""

import gzip
import json
import sys
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from urllib.request import ProxyHandler, build_opener

SERVICE = import_module("opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2")
ANSWERS = sys.argv[2:]


def samples_of(body: bytes) -> Iterator[dict[str, Any]]:
    """Each with all its attributes, and its functions from the innermost."""
    request = SERVICE.ExportProfilesServiceRequest.FromString(body)
    tables = request.dictionary
    strings = tables.string_table
    assert strings[0] == "" and not tables.stack_table[0].location_indices
    for resource in request.resource_profiles:
        shared = {pair.key: pair.value.string_value for pair in resource.resource.attributes}
        for profile in resource.scope_profiles[0].profiles:
            assert len(profile.profile_id) == 16
            start, kind = profile.time_unix_nano, profile.sample_type
            for sample in profile.samples:
                times = list(sample.timestamps_unix_nano)
                assert all(start <= each < start + profile.duration_nano for each in times)
                own = {
                    strings[pair.key_strindex]: pair.value.string_value or pair.value.int_value
                    for pair in (tables.attribute_table[at] for at in sample.attribute_indices)
                }
                functions = [
                    strings[tables.function_table[line.function_index].name_strindex]
                    for at in tables.stack_table[sample.stack_index].location_indices
                    for line in tables.location_table[at].lines
                ]
                yield {
                    "type": f"{strings[kind.type_strindex]}/{strings[kind.unit_strindex]}",
                    "value": sum(sample.values),
                    "times": times,
                    "attributes": shared | own,
                    "functions": functions,
                }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        answer = "503" if Path("down").exists() else ANSWERS.pop(0) if ANSWERS else "200"
        url = urlsplit(self.path)
        seen: dict[str, Any] = {
            "answer": answer,
            "arrival": time.monotonic(),
            "path": url.path,
            "query": dict(parse_qsl(url.query)),
            "headers": {name.lower(): value for name, value in self.headers.items()},
        }
        if self.headers["Content-Type"] == "application/x-protobuf":
            seen["samples"] = list(samples_of(body))
        elif answer == "200":
            Path(f"{time.monotonic_ns()}.pprof").write_bytes(body)
        print(json.dumps(seen), flush=True)
        if answer != "hang-up":
            self.reply(answer)

    def reply(self, answer: str) -> None:
        status, _, pause = answer.partition(":")
        response = SERVICE.ExportProfilesServiceResponse()
        if answer == "partial":
            response.partial_success.rejected_profiles = 1
            response.partial_success.error_message = "too old"
        time.sleep(3 if answer == "slow" else 0)
        body: bytes = response.SerializeToString()
        if answer == "401":
            body = f"who is {self.headers['Authorization']}?".encode()
        self.send_response(int(status) if status.isdigit() else 200)
        self.send_header("Content-Length", str(len(body)))
        if pause:
            self.send_header("Retry-After", pause)
        self.end_headers()
        self.wfile.write(body)


if sys.argv[1] == "file":
    print(json.dumps(list(samples_of(Path(sys.argv[2]).read_bytes()))))
elif sys.argv[1] == "scrape":
    text = build_opener(ProxyHandler({})).open(sys.argv[2]).read().decode()
    families = import_module("prometheus_client.parser").text_string_to_metric_families(text)
    print(json.dumps({each.name: each.value for family in families for each in family.samples}))
else:
    server = HTTPServer(("127.0.0.1", 0), Handler)
    print("port", server.server_port, flush=True)
    server.serve_forever()
