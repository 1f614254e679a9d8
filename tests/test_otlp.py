"""What the real OpenTelemetry Collector makes of our requests."""

import os
import subprocess

import pytest

from support import agents, targets, weave
from support.back_ends import SILENCE, Server
from support.otelcol import Collector, clean_environment

START_NS = 1_800_000_000_123_456_789


@pytest.fixture
def collector(tmp_path):
    with Collector(tmp_path) as collector:
        yield collector


def deliver(sender, collector, recording, *options, **variables):
    collector.start()
    with sender("--otlp", collector.url, *options, **variables) as sending:
        sending.send(recording)
        sending.await_counts(delivered=1)
        sending.stop()
    return collector.profiles()


def test_stacks_threads_and_times_arrive(sender, collector):
    recording = weave.Recording("/usr/bin/python3 /app/job.py --password hunter22")
    recording.put(8, START_NS, 1000, recording.string("pause"))
    recording.thread(1, 0, 101, "wörker\x1b")
    main = [weave.internal("main"), weave.own("<module>", 40), weave.own("load", 8, 5)]
    kernel = weave.native("vfs_read", "[kernel]", weave.KERNEL)
    recording.add(3, *main).add(9, *main, state=weave.BLOCKED).add(4, *main)
    recording.add(2, *main, weave.native("0x1a0", "libz.so"), kernel, state=weave.NO_GIL, thread=1)
    recording.source(8, "key = 'hunter22'")
    (profile,) = deliver(sender, collector, recording)
    assert (profile.start_ns, profile.duration_ns) == (START_NS, 10**9)
    assert profile.period == ("cpu", "nanoseconds", 10**6)
    assert [(list(attributes.items()), count) for _, attributes, count in profile.samples] == [
        ([("thread.id", tid), ("thread.name", name), ("thread.state", state)], count)
        for tid, name, state, count in [
            (100, "MainThread", "running with the GIL", 7),
            (101, "wörker\\x1b", "running without the GIL", 2),
        ]
    ]
    assert [tuple(frame.values()) for frame in profile.samples[1][0]] == [
        ("<module>", "/app/job.py", 40, 1, "", "cpython"),
        ("load", "/app/job.py", 8, 5, "", "cpython"),
        ("libz.so+0x1a0", "", 0, 0, "libz.so", "native"),
        ("vfs_read", "", 0, 0, "[kernel]", "kernel"),
    ]
    assert b"hunter22" not in collector.requests()[0]


def test_later_labels_win(sender, collector):
    recording = weave.job()
    recording.put(21, 0, recording.string("container.id"), recording.string("abc"))
    (profile,) = deliver(
        sender,
        collector,
        recording,
        *("--label", "team=flag", "--mode", "wall"),
        OTEL_RESOURCE_ATTRIBUTES="team=variable, zone = a%2Cb%3D1 ,service.name=lost",
        OTEL_SERVICE_NAME="shop",
        OTEL_EXPORTER_OTLP_COMPRESSION="none",
    )
    assert (profile.period[0], profile.count) == ("wall", 1500)
    assert profile.labels == {
        "service.name": "shop",
        "process.pid": 100,
        "process.runtime.name": "CPython",
        "process.runtime.version": "3.12.1",
        "container.id": "abc",
        "team": "flag",
        "zone": "a,b=1",
    }


def test_each_process_is_a_resource_named_without_its_arguments(sender, collector):
    services = {
        "python3.12 -u -X importtime /srv/app.py secret": "app.py",
        "/venv/bin/python -Im celery secret": "celery",
        "python -mhttp.server secret": "http.server",
        "python -Wignore::ImportWarning /srv/tool/ secret": "tool",
        "pypy3 --jit off run.py": "run.py",
        "python -uc secret": "python",
        "python - secret": "python",
        "python -m": "python",
        "gunicorn: worker [secret]": "gunicorn",
        "/usr/bin/uwsgi secret.ini": "uwsgi",
        "": "unknown_service",
    }
    recording = weave.Recording()
    for index, command in enumerate(services, 1):
        recording.process(index, 100 + index, 1, command)
        recording.thread(index, index, 100 + index, "")
    for index in 2 * list(range(1, len(services) + 1)):
        recording.add(index, weave.own("shared", 1), weave.own(f"f{index}", 2), thread=index)
    profiles = deliver(sender, collector, recording)
    assert [(each.labels["service.name"], each.stacks) for each in profiles] == [
        (name, {("shared", f"f{index}"): 2 * index})
        for index, name in enumerate(services.values(), 1)
    ]
    assert len({each.id for each in profiles}) == len(services)
    (request,) = collector.requests()
    assert b"secret" not in request


@pytest.mark.slow_tool
def test_a_large_period_is_split_into_requests_that_stand_alone(sender, collector):
    recording = weave.Recording()
    names = [[f"{index} {n} " + "x" * 4000 for n in range(300)] for index in range(3)]
    for index, own_names in enumerate(names):
        recording.process(index, 100 + index, 1, "python")
        recording.thread(index, index, 100 + index, "")
        recording.add(1, *(weave.own(name, 1) for name in own_names), thread=index)
    with sender("--otlp", collector.start().url) as sending:
        sending.send(recording)
        sending.await_counts(delivered=2)
    assert [each.stacks for each in collector.profiles()] == [{tuple(n): 1} for n in names]


def test_nothing_is_lost_when_the_collector_and_the_sender_are_killed(sender, collector):
    periods = [weave.Recording().add(count, weave.own("f", 1)) for count in range(1, 5)]
    with sender("--otlp", collector.start().url) as first:
        first.send(periods[0])
        first.await_counts(delivered=1)
        collector.kill()
        first.send(*periods[1:3])
        assert first.await_counts(retries=1)["waiting"] == 2
    with sender("--otlp", collector.url) as second:
        second.send(periods[3])
        second.await_counts(retries=1)
        collector.start()
        second.await_counts(delivered=3)
        second.stop()
    assert sorted(profile.count for profile in collector.profiles()) == [1, 2, 3, 4]
    assert second.messages.endswith("otlp: delivering again\n")


@pytest.mark.pythons(newest=1)
def test_the_agent_goes_on_feeding_one_back_end_while_the_other_hangs(
    stackweave, python, collector, tmp_path
):
    variables = clean_environment(XDG_STATE_HOME=tmp_path, STATE_DIRECTORY="", PYROSCOPE_TIMEOUT=0)
    with Server() as server, targets.running(targets.script(python, "plain_loop.py")) as target:
        options = ["--otlp", collector.start().url, "--pyroscope", server.start(SILENCE).url]
        options += ["-p", target.pid, "--label", "team=shop", *agents.QUICK]
        with agents.agent(stackweave, *options, env=variables) as agent:
            server.await_requests(1)
            for _ in targets.attempts("three periods with the loop"):
                found = [p for p in collector.profiles() if any("inner" in s for s in p.stacks)]
                if len(found) >= 3:
                    break
            agent.kill()
    wanted = {"service.name": "plain_loop.py", "process.pid": target.pid, "team": "shop"}
    assert found[0].labels.items() >= (wanted | {"host.name": os.uname().nodename}).items()
    assert len(server.requests) == 1
    assert len(list(tmp_path.glob("stackweave/spool/pyroscope-*/*"))) >= 2


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Two authorities, and what the first has signed. Each NAME has NAME.pem and NAME.key."""
    folder = tmp_path_factory.mktemp("keys")
    signed = ["-CA", "ours.pem", "-CAkey", "ours.key", "-addext", "basicConstraints=CA:false"]
    for name, options in {
        "ours": [],
        "theirs": [],
        "client": signed,
        "server": [*signed, "-addext", "subjectAltName=IP:127.0.0.1"],
        "elsewhere": [*signed, "-addext", "subjectAltName=DNS:elsewhere.invalid"],
    }.items():
        command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec"]
        command += ["-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-subj", f"/CN={name}", "-out", f"{name}.pem", "-keyout", f"{name}.key"]
        subprocess.run(command + options, cwd=folder, check=True, capture_output=True)
    return folder


def serve_as(keys, name):
    return {"cert_file": keys / f"{name}.pem", "key_file": keys / f"{name}.key"}


@pytest.mark.parametrize("variable", ["OTEL_EXPORTER_OTLP_CERTIFICATE", "SSL_CERT_FILE"])
def test_tls_works_both_ways(sender, tmp_path, keys, variable):
    variables = {
        variable: keys / "ours.pem",
        "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE": keys / "client.pem",
        "OTEL_EXPORTER_OTLP_PROFILES_CLIENT_KEY": keys / "client.key",
    }
    tls = serve_as(keys, "server") | {"client_ca_file": keys / "ours.pem"}
    with Collector(tmp_path, tls) as collector:
        assert deliver(sender, collector, weave.job(), **variables)[0].count == 1000


@pytest.mark.parametrize(
    ("server", "trusted"), [("server", None), ("server", "theirs"), ("elsewhere", "ours")]
)
def test_a_server_that_cannot_prove_its_name_gets_nothing(sender, tmp_path, keys, server, trusted):
    variables = {"OTEL_EXPORTER_OTLP_CERTIFICATE": keys / f"{trusted}.pem"} if trusted else {}
    with (
        Collector(tmp_path, serve_as(keys, server)) as collector,
        sender("--otlp", collector.start().url, **variables) as sending,
    ):
        sending.send(weave.job())
        sending.await_counts(retries=1)
        assert sending.stop()["waiting"] == 1
        assert not collector.requests()
    assert "certificate" in sending.messages
