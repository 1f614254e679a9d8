"""A server on loopback that answers as a test tells it to, and the driver that sends to it."""

import contextlib
import json
import subprocess
import threading
import time
import urllib.parse
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import otelcol, targets


@dataclass
class Answer:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


HANG_UP, SILENCE = Answer(0), Answer(-1)


@dataclass
class Request:
    path: str
    query: dict
    headers: object
    body: bytes
    time: float


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fields = dict(urllib.parse.parse_qsl(query))
        request = Request(path, fields, self.headers, body, time.monotonic())
        self.server.requests.append(request)
        answer = self.server.answers.pop(0) if self.server.answers else self.server.rule(request)
        if answer is SILENCE:
            self.rfile.read()
        self.close_connection = answer.status <= 0
        if not self.close_connection:
            self.send_response(answer.status)
            for name, value in (answer.headers | {"Content-Length": len(answer.body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.body)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Gives the `answers` in turn, and then what `rule` says of a request. It refuses connections
    until it is started."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.socket.bind(self.server_address)
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        self.requests, self.answers, self.rule = [], [], lambda _: Answer()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.005])

    def __exit__(self, *_):
        if self.thread.is_alive():
            self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """The client may hang up on a long answer."""

    def start(self, *answers):
        self.answers = list(answers)
        self.server_activate()
        self.thread.start()
        return self

    def await_requests(self, count):
        for _ in targets.attempts(f"{count} requests"):
            if len(self.requests) >= count:
                break
        return self.requests


class Sender(contextlib.AbstractContextManager):
    """drivers/send_periods.c. Counts are those of its first back end."""

    def __init__(self, build, folder, *options, prepare=None, **variables):
        self.folder = folder
        patience = {"OTEL_EXPORTER_OTLP_TIMEOUT": 90_000, "PYROSCOPE_TIMEOUT": 90_000}
        self.process = subprocess.Popen(
            [build / "send_periods", "--spool", folder / "spool", *map(str, options)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=prepare,
            env=otelcol.clean_environment(**patience | variables),
        )

    def __exit__(self, *_):
        self.kill()

    def ask(self, line=""):
        print(line, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, self.process.stderr.read()
        return next(iter(json.loads(answer)), None)

    def send(self, *recordings):
        """Returns the counts once they are all in the spool."""
        return [self.ask(each.save(self.folder / "period.weave")) for each in recordings][-1]

    def await_counts(self, **least):
        for _ in targets.attempts(f"the counts {least}"):
            counts = self.ask()
            if all(counts[name] >= count for name, count in least.items()):
                break
        return counts

    def stop(self):
        """Returns the last counts, and keeps what it told in `messages`."""
        output, self.messages = self.process.communicate()
        assert self.process.returncode == 0, self.messages
        return next(iter(json.loads(output)), None)

    def failure(self):
        """The exit status and the message, where it must not start."""
        message = self.process.communicate()[1]
        return self.process.returncode, message

    def kill(self):
        with self.process:
            self.process.kill()
