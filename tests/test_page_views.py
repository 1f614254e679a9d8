"""The page's first screen, and its tables of functions, source and tasks."""

import pytest
from playwright.sync_api import expect

from support import page_user as user
from support import weave
from support.page_recordings import event_loop
from support.page_user import press, write_page
from support.thoroughness import thorough
from support.weave import Recording, own

pytestmark = pytest.mark.slow_tool


def pointed_line(page):
    return page.locator(".source-line[aria-selected=true]")


def percent(part, whole):
    return f"{part / whole + 1e-9:.1%}" if part else ""


def test_the_first_screen_has_the_findings_the_hottest_lines_and_the_graph(
    open_page, service_page, reporter
):
    page = open_page(service_page)
    findings = reporter.json(service_page)["findings"]
    assert [each["kind"] for each in findings] == ["gil", "hot_line"]
    for finding, card in zip(findings, page.locator(".finding").all(), strict=True):
        texts = [finding["title"], *(each["text"].strip() for each in finding["evidence"])]
        assert card.locator("h3, li, .advice").all_inner_texts() == [*texts, finding["advice"]]
    assert page.locator(".hot-lines li").all_text_contents()[:2] == [
        "43.8%job.py:25 crunchtotal += n * n  # hot",
        "18.8%job.py:18 query → cursor_next → sqlite3_stepreturn cursor.fetchall()",
    ]
    expect(page.locator(".hot-lines")).to_be_in_viewport(ratio=1)
    expect(user.flame(page)).to_be_in_viewport(ratio=1)
    page.locator(".hot-lines").get_by_text("sqlite3_step").click()
    assert user.rows(page, "Callers")[0]["name"] == "cursor_next _sqlite3.so"


def test_a_hot_line_leaves_out_a_templates_arguments(open_page, stackweave, tmp_path):
    sort = weave.native("np::sort<vector<double>, false>::run", "np.so")
    page = open_page(write_page(stackweave, Recording().add(9, own("f", 2), sort), tmp_path))
    expect(page.locator(".hot-lines .callee")).to_have_text("np::sort<>::run")


def test_evidence_leads_to_its_thread_and_its_line_whatever_the_filters(open_page, service_page):
    page = open_page(service_page, "from=0.9&threads=2&q=x")
    expect(page.get_by_text("No thread was running in this selection")).to_be_visible()
    page.locator(".finding").get_by_text("server (101) waited").click()
    expect(page.locator(".lane-thread[aria-selected=true]")).to_contain_text("server (101)")
    assert user.counted(page) == 1000
    page.go_back()
    page.locator(".finding").get_by_text("held it for").click()
    expect(pointed_line(page)).to_contain_text("total += n * n")
    expect(page.get_by_label("GIL", exact=True)).to_be_checked()


def test_functions_sort_filter_and_lead_to_callers_and_callees(open_page, service_page):
    page = open_page(service_page, "tab=functions")

    def names(label):
        return [row["name"].split()[0] for row in user.rows(page, label)]

    assert user.rows(page, "Callers") == [
        {"name": "<module> job.py:1", "share": "25.0%"},
        {"name": "handle job.py:50", "share": "18.8%"},
    ]
    user.table(page, "Callers").get_by_text("<module>").click()
    assert names("Callees") == ["crunch", "query", "load"]
    page.get_by_role("button", name="Function").click()
    assert names("Functions") == sorted(names("Functions"))
    page.get_by_role("button", name="Total").click()
    assert names("Functions")[:2] == ["<module>", "crunch"]
    page.get_by_role("button", name="Total").click()
    assert names("Functions")[0] == "clear_page"
    page.get_by_label("Search").fill("json/")
    assert sorted(names("Functions")) == ["decode", "loads"]
    user.table(page, "Functions").focus()
    press(page, "End")
    expect(page.locator("aside .chosen .name")).to_have_text(names("Functions")[1])


@thorough
def test_the_last_of_many_functions_can_be_reached(open_page, stackweave, tmp_path):
    recording = Recording()
    for index in range(3000):
        recording.add(3000 - index, own(f"f{index}", index + 1, index + 1))
    page = open_page(write_page(stackweave, recording, tmp_path))
    press(page, "4", "End")
    expect(page.locator(".table-row", has_text="f2999")).to_be_in_viewport()
    assert page.locator(".table-row").count() < 50


def test_a_search_from_the_end_of_a_table_shows_its_rows_at_once(open_page, stackweave, tmp_path):
    recording = Recording()
    for index in range(99):
        recording.add(99 - index, own(f"f{index}", index + 1, index + 1))
    page = open_page(write_page(stackweave, recording, tmp_path))
    press(page, "4", "End")
    search = """box => {
        box.value = "^f1$";
        box.dispatchEvent(new Event("input"));
        return document.querySelectorAll("[aria-label=Functions] .table-row").length;
    }"""
    assert page.get_by_label("Search").evaluate(search) == 1


def test_source_has_the_reports_lines_and_the_c_under_them(open_page, service_page, reporter):
    page = open_page(service_page, "tab=source")
    report = reporter.json(service_page, "lines")
    rows = user.rows(page, "Source")
    assert {
        row["line"]: (row["self"], row["total"], row["text"]) for row in rows if row["line"]
    } == {
        str(line["line"]): (
            percent(line["self"], report["samples"]),
            percent(line["total"], report["samples"]),
            (line["source"] or "no source text").strip(),
        )
        for line in report["lines"]
        if line["file"] == "job.py"
    } | {"33": ("", "", "no source text")}
    under = rows[[row["line"] for row in rows].index("18") + 1]
    assert under["text"] == "→ cursor_next → sqlite3_step in libsqlite3.so.0 · 18.8%"
    user.table(page, "Files").get_by_text("child.py").click()
    expect(pointed_line(page).locator("[data-column=line]")).to_have_text("3")
    page.get_by_label("Search").fill("fetchall")
    expect(page.locator(".matched")).to_have_text("18.8% in 1 line")
    expect(page.locator(".source-line")).to_contain_text(["cursor.fetchall()"])


@thorough
def test_time_without_lines_goes_to_functions_and_evidence_still_links(
    open_page, stackweave, tmp_path
):
    collector = weave.marker("[garbage collector]", weave.COLLECTOR)
    recording = Recording().add(100, own("main", 3)).add(600, own("walk", 0, 15))
    recording.add(300, own("words", 0, 23), collector)
    page = open_page(write_page(stackweave, recording, tmp_path))
    page.locator(".finding").get_by_text("sets off").click()
    expect(page.locator("aside .chosen .name")).to_have_text("words")
    page.locator("aside").get_by_text("Source").click()
    expect(pointed_line(page)).to_contain_text("30.0%")
    assert user.rows(page, "Files") == [{"name": "job.py", "self": "100.0%"}]
    press(page, "1")
    page.get_by_text("Functions →").click()
    assert user.rows(page, "Callers") == [{"name": "words job.py:23", "share": "30.0%"}]


@thorough
def test_a_page_without_source_says_so(open_page, stackweave, service_page, tmp_path):
    page = open_page(write_page(stackweave, service_page, tmp_path, "--no-source"), "tab=source")
    expect(page.get_by_text("This page holds no source text")).to_be_visible()
    expect(pointed_line(page)).to_contain_text("43.8%")


def test_tasks_wait_under_their_awaiter_and_a_stall_leads_to_its_stack(
    open_page, stackweave, reporter, tmp_path
):
    path = write_page(stackweave, event_loop(), tmp_path)
    page = open_page(path)
    page.locator(".finding", has_text="blocks the event loop").get_by_text("Tasks →").click()
    report = reporter.json(path, "tasks")
    rows = user.rows(page, "Tasks")
    counts = [group["count"] for group in report["loops"][0]["tasks"]]
    assert [float(row["tasks"]) for row in rows if row["tasks"]] == counts == [1, 10]
    assert [row["name"] for row in rows] == [
        "Task",
        "main job.py:23",
        "Task worker-*",
        "worker job.py:9",
    ]
    assert user.rows(page, "Stalls") == [
        {"duration": "200 ms", "time": "0.300 s", "name": "handler job.py:17", "text": ""}
    ]
    user.table(page, "Tasks").get_by_text("await").last.click()
    expect(pointed_line(page)).to_contain_text("await queue.get()")
    page.go_back()
    user.table(page, "Stalls").get_by_text("handler").click()
    assert "Total 100.0% 200 ms" in user.point_at(page, 2, 0.5)


@pytest.mark.pythons(min=(3, 11), free_threaded=False, newest=1)
def test_a_real_recording_reads_as_its_report(open_page, stackweave, reporter, python, tmp_path):
    recorded = reporter.record_scene(
        python, "starved", until=lambda path: "hot_line" in reporter.findings(path)
    )
    path = write_page(stackweave, recorded, tmp_path)
    page = open_page(path, height=2000)  # a table has only the rows in sight
    report = reporter.json(path, "flat", "--mode", "wall", "--no-native")
    findings = reporter.json(path)["findings"]
    expect(page.locator(".finding h3")).to_have_text([each["title"] for each in findings])
    hot = next(each for each in findings if each["kind"] == "hot_line")
    line = hot["evidence"][0]["line"]
    page.locator(".finding", has_text=hot["title"]).locator(".code").first.click()
    expect(pointed_line(page).locator("[data-column=line]")).to_have_text(str(line))
    press(page, "4", "w", "n")
    assert user.functions(page) == user.reported_functions(report)
