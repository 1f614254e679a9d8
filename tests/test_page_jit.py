"""PyPy's traces on the page, in Chromium, against `jit --json`."""

import json
import re
from collections import Counter

import pytest

from support import jitlogs, jitrecordings, targets
from support.commands import run
from support.page_user import column
from support.pages import contents

HOSTILE = '</script><img src=x onerror="alert(1)">'
PROGRAM = """\
def spin(rounds):
    total = 0
    for i in range(rounds):
        if i % 3:
            total += i // 7  # hunter2
        else:
            total ^= i
    return total
import time
end = time.time() + 0.4
while time.time() < end:
    spin(100000)
"""

in_browser = pytest.mark.slow_tool


def settled(page):
    page.wait_for_selector(".jit-listing:not([aria-busy])")
    return page


def page_of(stackweave, log, folder, *flags):
    jitlogs.run(stackweave, log.save(folder / "a.jitlog"), "-o", folder / "a.html", *flags)
    return folder / "a.html"


def with_source(log, file, text):
    log.data += b"\x22" + jitlogs.text(file) + b"\1\0\1\0\0" + jitlogs.text(text)
    return log


@pytest.fixture(scope="module")
def recorded(stackweave, one_pypy, tmp_path_factory):
    """The page of `record --jitlog`, and what `jit` reads from it."""
    folder = tmp_path_factory.mktemp("jit")
    (folder / "spin.py").write_text(PROGRAM)
    for _ in targets.attempts("enough samples in compiled code"):
        run(stackweave, "record", "--jitlog", "-o", "a.html", one_pypy.path, "spin.py", cwd=folder)
        traces = jitlogs.read(stackweave, folder / "a.html", "--code")["traces"]
        is_sampled = sum(each["samples"] for each in traces) >= 150
        if is_sampled and b"hunter2" in contents(folder / "a.html"):
            break
    return folder / "a.html", traces


def samples_shown(page):
    page.set_viewport_size({"width": 1280, "height": 3000})
    page.get_by_role("radio", name="Bridges").check()
    page.get_by_role("radio", name="Traces").check()
    titles = page.locator(".table-row [data-column=cost] [title]").evaluate_all(
        "all => all.map(each => Number(each.title.replaceAll(',', '')))"
    )
    ids = [int(re.search(r"\d+", name)[0]) for name in column(page, "trace")]
    assert titles == sorted(titles, reverse=True)
    return +Counter(dict(zip(ids, titles, strict=True)))


@in_browser
@pytest.mark.parametrize("start", [0, 0.2])
def test_traces_have_the_samples_that_jit_counts(stackweave, open_page, recorded, start):
    traces = jitlogs.read(stackweave, recorded[0], "--from", start)["traces"]
    page = open_page(recorded[0], f"tab=jit&from={start}")
    assert samples_shown(page) == +Counter({each["id"]: each["samples"] for each in traces})


@in_browser
def test_source_operations_and_machine_code_lie_side_by_side(open_page, recorded):
    path, traces = recorded
    trace = max(traces, key=lambda each: each["samples"])
    page = settled(open_page(path, "tab=jit"))
    assert page.inner_text(".jit-title b") == f"{trace['role']} {trace['id']}"
    ops = trace["stages"]["asm"]["ops"]
    assert page.locator(".jit-operation b").all_text_contents() == [op["name"] for op in ops]
    code = [text.split("  ")[1] for text in page.locator(".jit-code div").all_text_contents()]
    assert sorted(code) == sorted(each["text"] for each in jitlogs.instructions(trace))
    page.get_by_role("radio", name="Lines").check()
    page.locator(".table-row", has_text="hunter2").click()
    block = settled(page).locator(".jit-block.marked", has=page.locator(".meter")).first
    assert "total += i // 7" in block.locator(".jit-source").text_content()
    boxes = [block.locator(f".jit-{each}").first for each in ("source", "operation", "code")]
    lefts = [box.bounding_box()["x"] for box in boxes]
    assert lefts[0] < lefts[1] < lefts[2]
    page.get_by_role("radio", name="Traced").check()
    title = page.inner_text(".jit-title b")  # the line may cost most in another trace
    (opened,) = [each for each in traces if f"{each['role']} {each['id']}" == title]
    assert settled(page).locator(".jit-operation").count() == opened["ops"]["noopt"]


@pytest.fixture(scope="module")
def two_processes(stackweave, one_pypy, tmp_path_factory):
    """A page of a healthy process and a faulty one, its finding, and the trace that this names."""
    path = tmp_path_factory.mktemp("two") / "a.html"
    script = '"$0" -S "$1" vectors 0.3; "$0" -S "$2" many_classes 0.6; :'
    programs = [targets.PROGRAMS / name for name in ("jit_healthy.py", "jit_faults.py")]
    for _ in targets.attempts("a chain of bridges"):
        jitrecordings.record(stackweave, path, "--", "sh", "-c", script, one_pypy.path, *programs)
        for finding in json.loads(run(stackweave, "report", path, "--json").stdout)["findings"]:
            texts = " ".join(each["text"] for each in finding["evidence"])
            named = re.search(r"(loop|entry|bridge) \d+", texts)
            if finding["kind"] == "jit_bridge_chain" and named and "shape.area" in texts:
                return path, finding, named[0]
    raise AssertionError("attempts() fails the test first")


@in_browser
def test_a_finding_opens_its_trace_in_its_own_process(open_page, two_processes):
    path, finding, trace = two_processes
    page = open_page(path)
    card = page.locator(".finding:visible", has_text=finding["title"])

    def assert_shows_the_fault():
        assert settled(page).inner_text(".jit-title b") == trace
        assert "jit_faults.py" in page.inner_text(".jit-title")

    card.get_by_text("JIT →").click()
    assert_shows_the_fault()
    page.get_by_role("radio", name="pid ", checked=False).click()
    assert "jit_faults.py" not in settled(page).inner_text(".jit-title")
    card.get_by_text(trace, exact=True).first.click()
    assert_shows_the_fault()
    card.locator(".code", has_text="shape.area").first.click()
    assert "shape.area" in settled(page).locator(".marked .jit-source").first.text_content()


@in_browser
def test_bridges_hang_from_their_guards_and_link_both_ways(stackweave, open_page, tmp_path):
    page = settled(open_page(page_of(stackweave, jitlogs.everything(), tmp_path)))
    page.get_by_role("radio", name="Bridges").check()
    assert column(page, "trace") == [
        "loop 1",
        "└ bridge 2",
        "entry 3",
        "└ bridge 4",
        "loop 5aborted",
    ]
    settled(page).get_by_role("link", name="bridge 2 (30 times)").click()
    assert settled(page).inner_text(".jit-title b") == "bridge 2"
    page.get_by_role("link", name="guard_true in loop 1").click()
    assert settled(page).inner_text(".marked .jit-operation b") == "guard_true"
    page.locator(".table").focus()
    page.keyboard.press("End")
    assert "aborted, so it never ran" in settled(page).inner_text(".jit-title")
    assert page.locator(".jit-operation b").all_text_contents() == ["new"]


@in_browser
def test_a_query_and_a_search_narrow_the_list(stackweave, open_page, tmp_path):
    page = open_page(page_of(stackweave, jitlogs.everything(), tmp_path, "-q", "bridges"))
    assert sorted(column(page, "trace")) == ["bridge 2", "bridge 4", "entry 3"]
    page.get_by_role("searchbox").fill("invalidated")
    assert column(page, "trace") == ["bridge 4"]


@in_browser
def test_names_stay_text_and_any_address_opens(stackweave, open_page, tmp_path):
    ops = [*jitlogs.guarded_loop(), ("ffd0", "call_assembler_r", 0x20, HOSTILE)]
    log = jitlogs.Log().trace(0x1000, ops, place=(f"a{HOSTILE}", 1, HOSTILE + "\x1b"))
    path = page_of(stackweave, with_source(log, f"a{HOSTILE}", HOSTILE), tmp_path)
    page = settled(open_page(path, 'trace=9&op="]&at=-4&list=x&log=7&order=?', width=420))
    assert page.text_content(".jit-source .code") == HOSTILE
    assert page.text_content(".jit-place").startswith(HOSTILE + "\\x1b")
    assert HOSTILE in page.locator(".jit-operation").last.text_content()
    assert not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 420


@in_browser
def test_a_log_without_traces_explains_itself(stackweave, open_page, tmp_path):
    page = open_page(page_of(stackweave, jitlogs.Log(), tmp_path))
    assert "Nothing was compiled" in page.inner_text("main")


@in_browser
def test_a_large_log_lists_its_dearest_traces(stackweave, open_page, tmp_path):
    log = jitlogs.Log().add(0x1B, 1, "loop", 0, "").stage("noopt")
    log.data += jitlogs.record(0x13, jitlogs.OPS.index("new"), "p1", "") * 300_000
    log.id = 1
    path = page_of(stackweave, log.trace(0x1000, jitlogs.guarded_loop()), tmp_path, "-q", "id(1)")
    page = settled(open_page(path, "trace=2"))
    assert "-q 'id(2)' -o trace.html" in page.inner_text(".jit-listing")
    jitlogs.run(stackweave, path, "-q", "id(2)", "-o", tmp_path / "trace.html")
    assert settled(open_page(tmp_path / "trace.html")).locator(".jit-operation b").count() == 3


def test_jit_reads_its_own_page_back(stackweave, tmp_path):
    path = page_of(stackweave, jitlogs.everything(), tmp_path)
    for flags in ([], ["--json", "--code"]):
        again, first = (
            jitlogs.run(stackweave, each, *flags) for each in (path, tmp_path / "a.jitlog")
        )
        assert (again.stdout, again.stderr) == (first.stdout, "")


def test_no_source_takes_it_out_of_the_log_too(stackweave, reader, tmp_path):
    log = with_source(jitlogs.Log().trace(0x1000, jitlogs.guarded_loop()), "app.py", "hunter2")
    path = page_of(stackweave, log, tmp_path)
    assert b"hunter2" in contents(path)
    public = reader.convert(path, "public.html", "--no-source")
    assert b"hunter2" not in contents(public)
    assert len(jitlogs.read(stackweave, public)["traces"]) == 1
    assert b"hunter2" not in contents(page_of(stackweave, log, tmp_path, "--no-source"))


def test_no_source_takes_it_out_of_a_recording(stackweave, recorded, tmp_path):
    jitlogs.run(stackweave, recorded[0], "--no-source", "-o", tmp_path / "public.html")
    assert b"hunter2" not in contents(tmp_path / "public.html")


def test_the_output_must_be_a_page_and_spares_the_input(stackweave, tmp_path):
    path = page_of(stackweave, jitlogs.everything(), tmp_path)
    assert "must end in .html" in jitlogs.run(stackweave, path, "-o", "a.svg", status=2).stderr
    assert "destroy an input" in jitlogs.run(stackweave, path, "-o", path, status=1).stderr
