"""The requests for Pyroscope, and delivery to a server that fails in every way."""

import base64
import email.utils
import gzip
import json
import os
import re
import resource
import signal
import time

import pytest

from support import consumers, weave
from support.back_ends import HANG_UP, SILENCE, Answer, Server
from support.nobody import NOBODY, needs_root

PROFILES_PATH = "/v1development/profiles"


@pytest.fixture
def server():
    with Server() as server:
        yield server


def period(number=1):
    return weave.Recording(f"python job{number}").add(number, weave.own("f", 1))


def numbers(requests):
    """Of the periods in requests for Pyroscope."""
    return [int(re.match(r"job(\d+)", request.query["name"])[1]) for request in requests]


def spooled(folder):
    return sorted(folder.glob("spool/*/*"))


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def push_failure(cause):
    """As Pyroscope's ingest handler words it."""
    error = {"code": "unknown", "message": f"pushing IngestInput-pprof failed {cause}"}
    return Answer(422, json.dumps(error).encode())


def one_request(sending, server, recording=None):
    with sending:
        sending.send(recording or period())
        sending.await_counts(delivered=1)
        sending.stop()
    return server.requests[-1]


def test_pyroscope_gets_a_pprof_file_and_labels_that_it_can_parse(sender, server, tmp_path):
    recording = weave.job().source(18, "key = 'hunter22'")
    recording.process(0, 100, 1, "python my+job.py hunter22")
    recording.put(8, 1_800_000_000_500_000_000, 1000, recording.string("pause"))
    labels = ["k8s.pod-name=a,b}c=d&é", "__name__=x", "9=y"]
    options = [word for label in labels for word in ("--label", label)]
    sending = sender("--pyroscope", server.start().url + "/prefix/", *options)
    request = one_request(sending, server, recording)
    assert request.path == "/prefix/ingest"
    assert request.query == {
        "name": "my_job.py{process_pid=100,process_runtime_name=CPython,"
        "process_runtime_version=3.12.1,k8s_pod_name=a_b_c=d&é,key___name__=x,key_9=y}",
        "from": "1800000000",
        "until": "1800000002",
        "format": "pprof",
        "sampleRate": "1000",
        "spyName": "stackweave",
    }
    assert not {"Content-Encoding", "Authorization", "X-Scope-OrgID"} & set(request.headers)
    assert not re.search(b"hunter22|thread", gzip.decompress(request.body))
    path = tmp_path / "sent.pb.gz"
    path.write_bytes(request.body)
    assert "samples/count cpu/nanoseconds" in consumers.pprof("-raw", path)
    top = consumers.pprof_top(path)
    assert (top["query"], top["libsqlite3.so.0+0x1a2b0"]) == (("0", "500ms"), ("110ms", "110ms"))


@pytest.mark.parametrize("password", ["a", "ab", "p:ä/ss@"])
def test_pyroscope_gets_a_tenant_and_a_password(sender, server, password):
    variables = {"TENANT_ID": "team", "BASIC_AUTH_USER": "me", "BASIC_AUTH_PASSWORD": password}
    variables = {f"PYROSCOPE_{name}": value for name, value in variables.items()}
    variables["OTEL_EXPORTER_OTLP_HEADERS"] = "api-key=for-another-server"
    request = one_request(sender("--pyroscope", server.start().url, **variables), server)
    expected = "Basic " + base64.b64encode(f"me:{password}".encode()).decode()
    assert request.headers["Authorization"] == expected
    assert (request.headers["X-Scope-OrgID"], request.headers["api-key"]) == ("team", None)


def test_a_token_is_read_from_its_file_for_each_request(sender, server, tmp_path):
    token = tmp_path / "token"
    token.write_bytes(b"\xef\xbb\xbfold\r\n")
    with sender("--pyroscope", server.start().url, PYROSCOPE_AUTH_TOKEN_FILE=token) as sending:
        sending.send(period())
        sending.await_counts(delivered=1)
        token.unlink()
        sending.send(period())
        sending.await_counts(retries=1)
        token.write_text("new")
        sending.await_counts(delivered=2)
    assert [r.headers["Authorization"] for r in server.requests] == ["Bearer old", "Bearer new"]


@pytest.mark.parametrize("denial", [Answer(401), Answer(403), push_failure("unauthenticated: no")])
def test_an_expired_token_loses_nothing(sender, server, tmp_path, denial):
    token = tmp_path / "token"
    token.write_text("expired")
    server.start().rule = lambda r: denial if "expired" in r.headers["Authorization"] else Answer()
    with sender("--pyroscope", server.url, PYROSCOPE_AUTH_TOKEN_FILE=token) as sending:
        sending.send(period(1), period(2))
        assert sending.await_counts(retries=1)["waiting"] == 2
        token.write_text("renewed")
        assert sending.await_counts(delivered=2)["refused"] == 0
        sending.stop()
    assert "requests wait in the spool" in sending.messages
    assert denial.status == 422 or "check the credentials" in sending.messages


def test_space_around_labels_and_variables_is_left_out(sender, server):
    sending = sender(
        *("--pyroscope", server.start().url + "\r\n", "--label", " env = prod\r"),
        OTEL_SERVICE_NAME="shop\n",
        OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT=" \n",
        OTEL_RESOURCE_ATTRIBUTES="\ufeffzone=a\r\nrack=b\r\n",
    )
    name = one_request(sending, server).query["name"]
    assert name.startswith("shop{")
    assert name.endswith(",zone=a,rack=b,env=prod}")


def test_headers_for_profiles_replace_those_for_every_signal(sender, server, tmp_path):
    (tmp_path / "headers").write_bytes(b"Authorization=Basic%20YQ==\r\n\r\na=1, A=2\r\n")
    sending = sender(
        *("--otlp", server.start().url),
        OTEL_EXPORTER_OTLP_PROFILES_HEADERS_FILE=tmp_path / "headers",
        OTEL_EXPORTER_OTLP_HEADERS="b=1",
    )
    headers = one_request(sending, server).headers
    assert (headers["Authorization"], headers.get_all("a")) == ("Basic YQ==", ["2"])
    assert (headers["b"], headers["Content-Encoding"]) == (None, "gzip")


@pytest.mark.parametrize(
    ("options", "variables", "paths"),
    [
        ([], {}, []),
        (["--otlp", PROFILES_PATH], {"PROFILES_ENDPOINT": "/lost"}, [PROFILES_PATH]),
        ([], {"ENDPOINT": "/base/"}, ["/base" + PROFILES_PATH]),
        ([], {"ENDPOINT": "/lost", "PROFILES_ENDPOINT": "/own"}, ["/own"]),
        (["--pyroscope", ""], {"ENDPOINT": "/lost"}, ["/ingest"]),
        (["--pyroscope", ""], {"PROFILES_ENDPOINT": "/own"}, ["/ingest", "/own"]),
    ],
)
def test_requests_go_only_where_they_were_told_to(sender, server, options, variables, paths):
    options = [options[0], server.url + options[1]] if options else []
    variables = {f"OTEL_EXPORTER_OTLP_{name}": server.url + end for name, end in variables.items()}
    server.start()
    with sender(*options, **variables) as sending:
        assert bool(sending.send(period())) == bool(paths)
        server.await_requests(len(paths))
        sending.stop()
    assert sorted(request.path for request in server.requests) == paths


@pytest.mark.parametrize(
    "switch", [{"OTEL_SDK_DISABLED": "TRUE\r\n"}, {"OTEL_PROFILES_EXPORTER": "none"}]
)
def test_the_environment_can_switch_its_endpoint_off(sender, server, switch):
    with sender(OTEL_EXPORTER_OTLP_ENDPOINT=server.url, **switch) as sending:
        assert sending.stop() is None


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("ENDPOINT", "hunter22@HOST", "begins with http://"),
        ("ENDPOINT", "http://me:hunter22/x@HOST", "percent-encoded"),
        ("ENDPOINT", "http://HOST/hunter22\r\nA:b", "percent-encoded"),
        ("ENDPOINT", "http://HOST:hunter22", "no valid host and port"),
        ("HEADERS", "a=hunter22%0D%0AB: c", "item 1 of OTEL_EXPORTER_OTLP_HEADERS has a line"),
        ("HEADERS", "a=b,Bearer hunter22", "item 2 of OTEL_EXPORTER_OTLP_HEADERS is not KEY"),
        ("HEADERS", "a: hunter22=b", "a name that no header may have"),
        ("HEADERS", "content-length=1", "the protocol decides"),
        ("HEADERS_FILE", "hunter22", "No such file"),
        ("HEADERS_FILE", "/", "a plain file"),
        ("CERTIFICATE", "hunter22", "No such file"),
        ("PROTOCOL", "grpc", "http/protobuf"),
        ("COMPRESSION", "zstd", "gzip or none"),
        ("TIMEOUT", "10s", "milliseconds"),
    ],
)
def test_a_wrong_variable_is_named_but_not_quoted(sender, server, name, value, cause):
    name, value = f"OTEL_EXPORTER_OTLP_{name}", value.replace("HOST", server.url[7:])
    status, message = sender(**{"OTEL_EXPORTER_OTLP_ENDPOINT": server.url, name: value}).failure()
    assert (status, name in message, cause in message) == (2, True, True), message
    assert "hunter22" not in message


@pytest.mark.parametrize(("name", "value"), [("TENANT_ID", "a\nB: c"), ("BASIC_AUTH_USER", "me")])
def test_wrong_credentials_for_pyroscope_are_refused(sender, server, name, value):
    status, message = sender("--pyroscope", server.url, **{f"PYROSCOPE_{name}": value}).failure()
    assert (status, message.split()[0]) == (2, f"PYROSCOPE_{name}")


def test_secrets_are_neither_told_nor_spooled_even_if_the_server_repeats_them(
    sender, server, tmp_path
):
    def repeat(request):
        texts = [request.headers["Authorization"], request.headers["key"], request.query["token"]]
        return Answer(503, f"\x1b[2J {request.path} {texts} hunter/1".encode(), {"Retry-After": 99})

    server.start().rule = repeat
    url = server.url.replace("//", "//me:hunter%2F1@") + "/hunter2?token=hunter%2B3"
    with sender("--pyroscope", url, PYROSCOPE_HEADERS="key=hunter4") as sending:
        sending.send(period())
        sending.await_counts(retries=1)
        sending.stop()
    assert server.requests[0].headers["Authorization"] == "Basic bWU6aHVudGVyLzE="
    assert sending.messages == (
        f"pyroscope: cannot deliver to {server.url}, so requests wait in the spool: "
        "status 503: \\x1b[2J /***/ingest ['*** ***', '***', '***'] ***\n"
    )
    (path,) = spooled(tmp_path)
    assert not re.search(b"hunter|bWU6", bytes(path.relative_to(tmp_path)) + path.read_bytes())
    assert [each.stat().st_mode & 0o777 for each in (path, path.parent)] == [0o600, 0o700]


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(sender, server, status):
    server.start(Answer(status, headers={"Location": server.url + "/elsewhere"}))
    with sender("--otlp", server.url) as sending:
        sending.send(period())
        sending.await_counts(delivered=1)
        sending.stop()
    assert [request.path for request in server.requests] == 2 * [PROFILES_PATH]
    assert "redirects are not followed" in sending.messages


@pytest.mark.parametrize(
    ("flag", "answer", "duplicates"),
    [
        ("--otlp", Answer(404), 0),
        ("--otlp", Answer(429), 0),
        ("--otlp", Answer(503, b"x" * 200_000), 0),
        ("--otlp", Answer(504), 1),
        ("--otlp", HANG_UP, 1),
        ("--pyroscope", Answer(500), 1),
        ("--pyroscope", Answer(408), 0),
        ("--pyroscope", push_failure("resource_exhausted: push rate limit exceeded"), 0),
        ("--pyroscope", push_failure("deadline_exceeded: context deadline exceeded"), 1),
    ],
)
def test_a_passing_failure_is_tried_again(sender, server, tmp_path, flag, answer, duplicates):
    """The first request leaves a connection open, on which libcurl would try again unseen."""
    with sender(flag, server.start(Answer(), answer).url) as sending:
        sending.send(period(1), period(2))
        counts = sending.await_counts(delivered=2)
        sending.stop()
    assert (counts["retries"], counts["duplicates"], counts["waiting"]) == (1, duplicates, 0)
    _, failed, repeated = server.requests
    assert (failed.query, failed.body) == (repeated.query, repeated.body)
    assert not list(tmp_path.glob("spool/*"))


@pytest.mark.parametrize("status", [400, 408, 413])
def test_a_refusal_is_counted_and_not_tried_again(sender, server, status):
    with sender(
        "--otlp", server.start(Answer(status, b"\x08\x03" + field(2, b"no"))).url
    ) as sending:
        sending.send(period(1), period(2))
        counts = sending.await_counts(delivered=1)
        sending.stop()
    assert len(server.requests) == 2
    assert counts["text"] == (
        f"otlp: 1 delivered ({len(server.requests[1].body)} bytes), 0 waiting, "
        "1 dropped (1 refused), 0 possible duplicates"
    )
    assert f"refused a request, which is dropped: status {status}: no" in sending.messages


def test_a_profile_that_pyroscope_will_never_take_is_dropped(sender, server):
    with sender("--pyroscope", server.start(push_failure("invalid_argument: old")).url) as sending:
        sending.send(period())
        assert sending.await_counts(refused=1)["waiting"] == 0
        sending.stop()
    assert "invalid_argument: old" in sending.messages


def test_a_partial_success_is_counted_and_not_tried_again(sender, server):
    partial = Answer(200, field(1, b"\x08\x02" + field(2, b"too old")))
    with sender("--otlp", server.start(partial, Answer(200, b"\x0a\xff")).url) as sending:
        sending.send(period(1), period(2))
        assert sending.await_counts(delivered=2)["text"].endswith(", 2 profiles rejected")
        sending.stop()
    assert len(server.requests) == 2
    assert "rejected 2 of a request's profiles: too old" in sending.messages


@pytest.mark.slow_tool
def test_pauses_grow_and_are_no_shorter_than_the_server_asks(sender, server):
    answers = [Answer(429, headers={"retry-after": 1}), Answer(503), Answer(503)]
    with sender("--otlp", server.start(*answers).url) as sending:
        sending.send(period())
        times = [request.time for request in server.await_requests(4)]
    for before, after, least in zip(times, times[1:], [1, 0.25, 0.5], strict=False):
        assert after - before >= least


def test_a_stop_does_not_cut_short_a_pause_until_a_date(sender, server):
    date = email.utils.formatdate(time.time() + 3000, usegmt=True)
    with sender("--otlp", server.start(Answer(503, headers={"Retry-After": date})).url) as sending:
        sending.send(period())
        sending.await_counts(retries=1)
        assert (sending.stop()["waiting"], len(server.requests)) == (1, 1)


@pytest.mark.parametrize("failure", [Answer(500), push_failure("resource_exhausted: too large")])
def test_a_request_that_the_server_always_fails_on_holds_up_no_other(sender, server, failure):
    server.start().rule = lambda request: failure if numbers([request]) == [1] else Answer()
    with sender("--pyroscope", server.url) as sending:
        sending.send(period(1), period(2), period(3))
        assert sending.await_counts(delivered=2)["waiting"] == 1


def test_a_silent_server_is_given_up_on_after_the_timeout(sender, server):
    with sender("--otlp", server.start(SILENCE).url, OTEL_EXPORTER_OTLP_TIMEOUT=200) as sending:
        sending.send(period())
        assert sending.await_counts(delivered=1)["retries"] >= 1


@pytest.mark.parametrize("end", ["kill", pytest.param("stop", marks=pytest.mark.slow_tool)])
def test_a_request_without_an_answer_blocks_nothing_and_is_a_duplicate_next_time(
    sender, server, end
):
    with sender("--pyroscope", server.start(SILENCE).url, PYROSCOPE_TIMEOUT=0) as first:
        first.send(period(1))
        server.await_requests(1)
        assert first.send(period(2), period(3))["waiting"] == 3
        getattr(first, end)()
    with sender("--pyroscope", server.url) as second:
        assert second.await_counts(delivered=3)["duplicates"] == 1
    assert numbers(server.requests) == [1, 1, 2, 3]


def hold_back(sending, server):
    """Has the server ask for a long pause, so that the spool is left to itself."""
    server.start(Answer(503, headers={"Retry-After": 999}))
    sending.send(period(1))
    sending.await_counts(retries=1)
    server.requests.clear()


def test_a_full_spool_drops_its_oldest(sender, server, tmp_path):
    with sender("--pyroscope", server.url, "--spool-limit", 3 * 4096) as first:
        hold_back(first, server)
        first.send(*map(period, range(2, 7)))
        assert "3 waiting, 3 dropped (3 from a full spool)" in first.stop()["text"]
    assert (len(spooled(tmp_path)), first.messages.count("the spool is full")) == (3, 1)
    with sender("--pyroscope", server.url, "--spool-limit", 2 * 4096) as second:
        assert second.await_counts(delivered=2)["overflowed"] == 1
    assert numbers(server.requests) == [5, 6]


def test_damaged_files_are_counted_and_other_files_left_alone(sender, server, tmp_path):
    with sender("--pyroscope", server.url) as first:
        hold_back(first, server)
        first.send(*map(period, range(2, 5)))
    empty, cut, changed, sound = spooled(tmp_path)
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-1])
    changed.write_bytes(changed.read_bytes().replace(b"job", b"jab"))
    sound.with_name("notes").touch()
    with sender("--pyroscope", server.url) as second:
        assert second.await_counts(delivered=1)["damaged"] == 3
    assert (numbers(server.requests), spooled(tmp_path)) == ([4], [sound.with_name("notes")])


def test_with_a_full_disk_requests_wait_in_memory(sender, server, tmp_path):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))

    server.start(Answer(503), Answer(), Answer(503, headers={"Retry-After": 999}))
    with sender("--otlp", server.url, prepare=fill_the_disk) as sending:
        sending.send(period(1), period(2))
        sending.await_counts(delivered=1, retries=2)
        assert "0 waiting, 1 dropped (1 not saved)" in sending.stop()["text"]
    assert "requests wait in memory" in sending.messages
    assert not spooled(tmp_path)


def test_agents_share_a_folder_and_a_tenant_gets_only_its_own(sender, server):
    def for_tenant(name):
        return sender("--pyroscope", server.url, PYROSCOPE_TENANT_ID=name)

    with for_tenant("a") as one, for_tenant("a") as two, for_tenant("b") as three:
        two.ask()
        for number, sending in enumerate([one, two, three], 1):
            assert sending.send(period(number))["waiting"] == 1
    server.start()
    with for_tenant("a") as heir:
        assert heir.await_counts(delivered=2)["waiting"] == 0
    assert numbers(server.requests) == [1, 2]


@pytest.mark.parametrize("trick", ["link", pytest.param("owner", marks=needs_root)])
def test_a_spool_that_is_not_our_own_folder_is_refused(sender, server, tmp_path, trick):
    with sender("--otlp", server.url) as first:
        first.ask()
    (folder,) = tmp_path.glob("spool/*")
    if trick == "link":
        folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    else:
        os.chown(folder, NOBODY, NOBODY)
    status, message = sender("--otlp", server.url).failure()
    assert (status, "cannot keep a spool in" in message) == (1, True)
