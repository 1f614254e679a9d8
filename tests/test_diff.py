"""`diff`: which functions it takes for the same, and which changes for real."""

import json
import random
from xml.etree import ElementTree

import pytest

from support.commands import run
from support.timeline import Timeline
from support.weave import BLOCKED, CPU_MODE, LIBRARY, PYTHON, marker, native, own

MAIN = own("main", 1)


def profile(rate=1000, **samples):
    recording = Timeline(rate=rate)
    for name, count in samples.items():
        recording.add(count, MAIN, own(name, 2))
    return recording


@pytest.fixture
def diff(stackweave, tmp_path):
    def save(content, name):
        if isinstance(content, str):
            (tmp_path / name).write_text(content)
        else:
            content.save(tmp_path / name)
        return name

    def diff(old, new, *options, status=0):
        words = "diff", save(old, "old"), save(new, "new"), *options
        return run(stackweave, *words, cwd=tmp_path, status=status)

    return diff


def functions(done):
    return json.loads(done.stdout)["functions"]


def verdicts(done, measure="total"):
    """Of the functions whose change is more than noise."""
    found = {row["name"]: row[measure]["verdict"] for row in functions(done)}
    return {name: verdict for name, verdict in found.items() if verdict != "noise"}


def test_it_gives_shares_and_seconds_across_rates(diff):
    old, new = profile(load=2000, rest=6000, gone=2000), profile(100, load=900, rest=600, born=500)
    done = diff(old, new, "--json")
    whole = json.loads(done.stdout)
    assert whole["old"] == {"file": "old", "samples": 10000, "seconds": 10}
    assert whole["new"] == {"file": "new", "samples": 2000, "seconds": 20}
    rows = {row["name"]: row for row in whole["functions"]}
    load = rows["load"]["self"]
    assert load["old"] == {"samples": 2000, "seconds": 2, "percent": 20}
    assert load["new"] == {"samples": 900, "seconds": 9, "percent": 45}
    assert load["points"] == 25
    assert verdicts(done) == {"load": "grew", "born": "grew", "gone": "shrank", "rest": "displaced"}
    presences = [rows[name]["presence"] for name in ("load", "born", "gone")]
    assert presences == ["both", "appeared", "vanished"]
    lines = [line.split() for line in diff(old, new).stdout.splitlines()]
    assert ["new", "new:", "2,000", "samples,", "20.00", "s", "(+100.0%)"] in lines
    without_noise = [" ".join(line[:3] + line[4:]) for line in lines]
    assert "20.0% 0.0% -20.0 2.00 0.00 -2.00 gone (job.py) vanished" in without_noise


def test_recursion_counts_once(diff):
    deep = Timeline().add(100, own("f", 1), own("g", 2), own("f", 1))
    rows = functions(diff(deep, deep, "--json"))
    assert {row["total"]["new"]["percent"] for row in rows} == {100}


def python(name, path, short, line=1, flags=0):
    return PYTHON, flags, name, path, short, "", line, line


def installed(name, short, prefix):
    return python(name, f"{prefix}/site-packages/{short}", short, flags=LIBRARY)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (own("f", 10, 9), own("f", 50, 49)),
        (python("f", "/ci/1/app/a.py", "app/a.py"), python("f", "/home/app/a.py", "app/a.py")),
        (python("f", "C:\\app\\a.py", "a.py"), python("f", "/app/a.py", "a.py")),
        (python("<module>", "/v1.py", "v1.py"), python("<module>", "/v2.py", "v2.py")),
        (installed("f", "np/core.py", "/env/python3.9"), installed("f", "np/core.py", "/py3.13")),
        (installed("f", "np/core.py", "/env"), python("f", "core.py", "core.py")),
        (own("run", 1), own("Job.run", 1)),
        (native("deflate", "libz.so.1.2"), native("deflate", "libz.so.1.3")),
        (native("0x1000", "libz.so"), native("0x2040", "libz.so")),
    ],
)
def test_a_function_is_known_again_after_a_move(diff, old, new):
    for first, second in ((old, new), (new, old)):
        done = diff(Timeline().add(500, first), Timeline().add(500, second), "--json")
        assert [row["presence"] for row in functions(done)] == ["both"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (installed("f", "np/core.py", "/env"), installed("f", "pd/core.py", "/env")),
        (own("A.run", 1), own("B.run", 1)),
        (native("0x1000", "libz.so"), native("0x1000", "libm.so")),
    ],
)
def test_different_functions_stay_apart(diff, old, new):
    done = diff(Timeline().add(500, old), Timeline().add(500, new), "--json")
    assert sorted(row["presence"] for row in functions(done)) == ["appeared", "vanished"]


def test_files_of_one_name_are_paired_by_their_folders(diff):
    def run(root, *counts):
        recording = Timeline()
        for folder, count in zip("ab", counts, strict=True):
            recording.add(count, python("f", f"{root}/{folder}/util.py", f"{folder}/util.py"))
        return recording

    rows = functions(diff(run("/old", 900, 100), run("/new", 100, 900), "--json"))
    points = {row["file"]: row["self"]["points"] for row in rows}
    assert points == {"a/util.py": -80, "b/util.py": 80}


def test_another_tools_file_compares_by_shares_and_python_frames(diff):
    new = Timeline().add(600, MAIN, own("Job.load", 5), native("read", "libc.so"))
    old = "main (job.py:3);load (job.py:9) 200\nmain (job.py:3);rest (job.py:1) 800\n"
    done = diff(old, new.add(400, MAIN, own("rest", 2)), "--json")
    assert "old has no C frames" in done.stderr
    assert verdicts(done) == {"Job.load": "grew", "rest": "shrank"}
    assert json.loads(done.stdout)["old"]["seconds"] is None


def test_it_warns_if_only_one_side_can_leave_sleep_out(diff):
    old, new = "main (job.py:1) 5\n", profile(a=5).add(5, MAIN, state=BLOCKED)
    assert "old: if it has samples of sleeping threads" in diff(old, new).stderr
    assert not diff(old, new, "--idle").stderr
    assert not diff(old, profile(a=5)).stderr


@pytest.mark.parametrize("name", ["x.pb.gz", "x.json", "x.vmprof", "x.gperftools", "x.folded"])
def test_a_profile_does_not_differ_from_itself_in_another_format(stackweave, tmp_path, name):
    path = profile(load=300, rest=700).save(tmp_path / "in.weave")
    run(stackweave, "convert", path, "-o", tmp_path / name)
    rows = functions(run(stackweave, "diff", path, tmp_path / name, "--json"))
    assert [(row["presence"], row["total"]["points"]) for row in rows] == [("both", 0)] * 3


FUNCTIONS = [own(f"f{rank}", 1) for rank in range(300)]


def simulate(chance, slowdown=1.0):
    """A run of one program: 300 functions, a thread that loses its processor, and a few waits."""
    weights = [1 / rank for rank in range(1, 301)]
    weights[2] *= slowdown
    recording = Timeline()
    for rank in chance.choices(range(300), weights, k=2500):
        frozen = chance.randint(3, 20) if chance.random() < 0.02 else 1
        recording.add(frozen, MAIN, FUNCTIONS[rank])
        if chance.random() < 0.006:
            wait = 1 + int(chance.expovariate(1 / 150))
            recording.add(wait, MAIN, own("fetch", 1), state=BLOCKED)
    return recording


def test_two_runs_of_one_program_give_no_change_and_a_regression_is_found(stackweave, tmp_path):
    chance = random.Random(1)
    runs = [simulate(chance).save(tmp_path / f"{number}.weave") for number in range(40)]
    for mode in ("cpu", "wall"):
        pairs = zip(runs[::2], runs[1::2], strict=True)
        found = [verdicts(run(stackweave, "diff", *two, "--json", "--mode", mode)) for two in pairs]
        assert not any(found)
    for old in runs[:10]:
        new = simulate(chance, slowdown=4).save(tmp_path / "slow.weave")
        found = verdicts(run(stackweave, "diff", old, new, "--json"))
        assert [name for name in found if found[name] == "grew"] == ["f2"]


def waiting(milliseconds, pieces=1):
    recording = profile(work=2000)
    for _ in range(pieces):
        recording.add(milliseconds // pieces, MAIN, own("wait", 3), state=BLOCKED)
    return recording


@pytest.mark.parametrize("pieces", [1, 100])
def test_one_wait_is_one_observation_however_it_is_stored(diff, pieces):
    old = waiting(2000, pieces)
    assert not verdicts(diff(old, waiting(2600, pieces), "--json", "--idle"))
    assert verdicts(diff(old, waiting(6000, pieces), "--json", "--idle"))["wait"] == "grew"
    assert verdicts(diff(profile(work=2000), old, "--json", "--idle"))["wait"] == "grew"
    running = profile(work=2000, wait=2000), profile(work=2000, wait=2600)
    assert verdicts(diff(*running, "--json"))["wait"] == "grew"


def test_a_short_profile_is_not_sure_of_what_it_missed(diff):
    assert not verdicts(diff("a 40\n", "a 95000\nb 5000\n", "--json"))


def test_the_noise_of_plain_counts_is_the_textbooks(diff):
    # Two functions make four tests; the normal distribution passes 3.0233 in 1 of 400 draws.
    [row, _] = functions(diff("a 5000\nb 5000\n", "a 5000\nb 5000\n", "--json"))
    assert row["self"]["noise"] == pytest.approx(100 * (3.0233 * (0.5 / 10000) ** 0.5 + 1e-4), 1e-3)


def test_fail_above_stops_only_a_real_growth(diff):
    old, new = profile(load=2000, rest=8000), profile(load=3000, rest=7000)
    done = diff(old, new, "--fail-above", 9.5, status=1)
    assert "load (job.py) grew by 10.00 points" in done.stderr
    assert "load (job.py)" in done.stdout
    assert not diff(old, new, "--fail-above", 10).stderr
    unsure = diff(profile(load=4, rest=16), profile(load=8, rest=12), "--fail-above", 5)
    assert "but noise explains up to" in unsure.stderr


@pytest.mark.parametrize("load", [2000, 1400])
def test_fail_above_passes_a_speed_up_and_says_what_that_rests_on(diff, load):
    old, new = profile(load=2000, rest=8000), profile(load=load, rest=1000)
    done = diff(old, new, "--fail-above", 5, "--json")
    assert verdicts(done) == {"load": "displaced", "rest": "shrank"}
    assert "load (job.py) gained" in done.stderr
    assert "the same amount of work" in done.stderr


def test_fail_above_sees_growth_in_a_much_shorter_recording(diff):
    diff(profile(load=2000, rest=8000), profile(load=400, rest=600), "--fail-above", 5, status=1)


def test_fail_above_sees_growth_that_is_spread_over_callees(diff):
    new = profile(rest=7000)
    for number in range(100):
        new.add(30, MAIN, own("check", 1), own(f"rule{number}", 1))
    done = diff(profile(rest=7000), new, "--fail-above", 5, status=1)
    assert "check (job.py) grew by 30.00 points with its callees" in done.stderr


def test_an_even_slowdown_is_told(diff):
    text = diff(profile(a=1000, b=1000), profile(a=2000, b=2000)).stdout
    assert "No function's share changed" in text
    assert "all got slower alike" in text


def test_nothing_to_compare_is_a_failure(diff):
    asleep = Timeline().add(100, MAIN, state=BLOCKED)
    assert "try --idle" in diff(profile(a=5), asleep, status=1).stderr
    assert "old has no samples" in diff(Timeline(), profile(a=5), status=1).stderr
    done = diff(profile(a=5, b=5), profile(a=5), "--focus", "^b$", status=1)
    assert "leave no sample of new" in done.stderr


def test_filters_and_modes_hold_for_both(diff):
    old = Timeline(mode=CPU_MODE).add(900, MAIN, own("a", 1), own("b", 1))
    done = diff(old, profile(a=900), "--json", "--hide", "^b$", "--idle", "-t")
    assert done.stderr.count("warning") == 1
    assert "old: this was recorded with --mode cpu" in done.stderr
    assert {row["name"] for row in functions(done)} == {"main", "a", "thread: MainThread"}
    chains = profile(a=900).add_tasks(9000, marker("[task]"), own("fetch", 1))
    assert verdicts(diff(profile(a=900), chains, "--json", "--async"))["fetch"] == "grew"


def test_outputs_go_by_extension_and_names_stay_text(diff, tmp_path):
    name = '</title>"\x1b[2J]]>\udcff'
    old, new = profile(a=900), profile(**{name: 900})
    for out, options in (("x.txt", []), ("x.json", ["--json"])):
        assert diff(old, new, "-o", out, *options).stdout == (tmp_path / out).read_text()
    assert "\x1b" not in diff(old, new, "-o", "x.svg").stdout
    data = ElementTree.parse(tmp_path / "x.svg").find("{*}metadata").text
    assert '</title>"\\x1b[2J]]>\\xff' in [label[1] for label in json.loads(data)["labels"]]
    (tmp_path / "link.txt").symlink_to("new")
    assert "would destroy" in diff(old, new, "-o", "link.txt", status=1).stderr


@pytest.mark.parametrize(
    "words", ["a", "a b c", "- -", "a b -o x.pb.gz", "a b --fail-above x", "a b --fail-above 101"]
)
def test_a_wrong_call(stackweave, words):
    run(stackweave, "diff", *words.split(), status=2)


@pytest.mark.pythons(newest=1)
def test_a_real_regression_in_a_moved_checkout(stackweave, python, tmp_path):
    source = """
def spin(count):
    return sum(number * number for number in range(count))
def steady():
    spin(20000)
def suspect():
    spin({})
for _ in range(80):
    steady(); suspect()
"""
    for side, text in (("old", source.format(2000)), ("new", "\n" * 9 + source.format(60000))):
        (tmp_path / side).mkdir()
        (tmp_path / side / "job.py").write_text(text)
        command = [python.path, tmp_path / side / "job.py"]
        run(stackweave, "record", "-r", 4000, "-o", tmp_path / f"{side}.weave", *command)
    done = run(stackweave, "diff", "old.weave", "new.weave", "--json", cwd=tmp_path)
    assert verdicts(done)["suspect"] == "grew"
    assert {row["presence"] for row in functions(done) if row["name"] == "spin"} == {"both"}


@pytest.mark.parametrize(
    ("name", "ending"), [("html", "html"), ("flamegraph", "svg"), ("json", "json"), ("text", "txt")]
)
def test_a_format_can_be_named_for_any_file_or_for_standard_output(diff, tmp_path, name, ending):
    sides = profile(load=2000, rest=6000), profile(load=6000, rest=6000)
    text = diff(*sides, "-o", f"a.{ending}").stdout
    wanted = (tmp_path / f"a.{ending}").read_text()
    assert diff(*sides, "-f", name, "-o", "other.txt").stdout == text
    assert (tmp_path / "other.txt").read_text() == wanted
    diff(*sides, "-o", f"b.{name}")
    assert (tmp_path / f"b.{name}").read_text() == wanted
    for place in ([], ["-o", "-"], ["-o", "/dev/stdout"]):
        assert diff(*sides, "-f", name, *place).stdout == wanted


def test_a_format_that_diff_lacks_is_a_wrong_call(diff):
    assert "html, flamegraph, json or text" in diff("a 1", "a 2", "-f", "pprof", status=2).stderr
    assert "cannot be used with --json" in diff("a 1", "a 2", "-jf", "html", status=2).stderr
