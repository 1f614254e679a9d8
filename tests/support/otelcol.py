"""The real OpenTelemetry Collector on loopback. scripts/setup.sh builds it from tests/otelcol."""

import contextlib
import json
import os
import socket
import subprocess
from collections import Counter
from dataclasses import dataclass

from support import consumers, targets
from support.interpreters import CACHE

PROGRAM = CACHE / "otelcol/otelcol"


def clean_environment(**settings):
    """Without whatever could send a request anywhere but to the test's own server."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OTEL_", "PYROSCOPE_")) and not name.lower().endswith("_proxy")
    }
    return kept | {name: str(value) for name, value in settings.items()}


def reserve_port():
    """A socket that keeps its port from other tests, refuses connections, and lets a server that
    sets SO_REUSEADDR listen there."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


@dataclass
class Received:
    """One process's profile of one period."""

    id: str
    labels: dict
    start_ns: int
    duration_ns: int
    period: tuple  # (type, unit, length)
    samples: list  # of (frames from the outermost, attributes, count); a frame is a dict

    @property
    def count(self):
        return sum(count for _, _, count in self.samples)

    @property
    def stacks(self):
        """Counts by the names of the frames."""
        counts = Counter()
        for frames, _, count in self.samples:
            counts[tuple(frame["name"] for frame in frames)] += count
        return counts


def read_request(request):
    """The profiles of one line of the file exporter's JSON, which leaves out what is zero."""
    tables = request["dictionary"]

    def text(item, key):
        return tables["stringTable"][item.get(key, 0)]

    def plain(value):
        if "intValue" in value:
            return int(value["intValue"])
        return value.get("stringValue") or text(value, "stringValueStrindex")

    def pairs(listed):
        return {
            pair.get("key") or text(pair, "keyStrindex"): plain(pair["value"]) for pair in listed
        }

    def attributes(item):
        return pairs(tables["attributeTable"][index] for index in item.get("attributeIndices", []))

    def frame(location):
        (line,) = location["lines"]
        function = tables["functionTable"][line["functionIndex"]]
        mapping = tables["mappingTable"][location.get("mappingIndex", 0)]
        return {
            "name": text(function, "nameStrindex"),
            "file": text(function, "filenameStrindex"),
            "line": int(line.get("line", 0)),
            "first_line": int(function.get("startLine", 0)),
            "library": text(mapping, "filenameStrindex"),
            "type": attributes(location).get("profile.frame.type"),
        }

    frames = [None, *map(frame, tables["locationTable"][1:])]

    def sample(entry):
        stack = tables["stackTable"][entry["stackIndex"]]["locationIndices"]
        (count,) = entry["values"]
        return [frames[index] for index in reversed(stack)], attributes(entry), int(count)

    for resource in request["resourceProfiles"]:
        (scope,) = resource["scopeProfiles"]
        (profile,) = scope["profiles"]
        kind = profile["periodType"]
        yield Received(
            profile["profileId"],
            pairs(resource["resource"]["attributes"]),
            int(profile.get("timeUnixNano", 0)),
            int(profile.get("durationNano", 0)),
            (text(kind, "typeStrindex"), text(kind, "unitStrindex"), int(profile["period"])),
            [sample(entry) for entry in profile["samples"]],
        )


class Collector(contextlib.AbstractContextManager):
    """Keeps its `url` from the start, and can be started and killed any number of times. It answers
    a request only once that is in its file. `tls` holds the receiver's settings of that name."""

    def __init__(self, folder, tls=None):
        self.program = consumers.required(PROGRAM)
        self.folder, self.tls = folder, tls
        self.holder = reserve_port()
        self.port = self.holder.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.process = None
        self.outputs = []

    def __exit__(self, *_):
        self.kill()
        self.holder.close()

    def start(self):
        output = self.folder / f"otelcol-{self.port}-{len(self.outputs)}.json"
        self.outputs.append(output)
        http = {"endpoint": f"127.0.0.1:{self.port}"} | ({"tls": self.tls} if self.tls else {})
        configuration = {
            "receivers": {"otlp": {"protocols": {"http": http}}},
            # With rotation, it writes at once and not through a buffer.
            "exporters": {"file": {"path": str(output), "rotation": {"max_megabytes": 1 << 20}}},
            "service": {"pipelines": {"profiles": {"receivers": ["otlp"], "exporters": ["file"]}}},
        }
        path = output.with_suffix(".yaml")
        path.write_text(json.dumps(configuration, default=str))
        command = [self.program, f"--config={path}", "--feature-gates=service.profilesSupport"]
        self.process = subprocess.Popen(command, env=clean_environment())
        for _ in targets.attempts("the Collector to listen"):
            assert self.process.poll() is None, "the Collector did not start"
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                break
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None

    def requests(self):
        """As lines of JSON, over all its runs. One that a kill has cut off was not answered."""
        texts = [path.read_bytes() for path in self.outputs if path.exists()]
        return [line for text in texts for line in text.split(b"\n")[:-1]]

    def profiles(self):
        """All that arrived, duplicates too: those have the same `id`."""
        return [profile for line in self.requests() for profile in read_request(json.loads(line))]
