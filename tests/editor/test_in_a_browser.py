"""The editor under real mouse and key events."""

import json
import re
import shutil
import urllib.error
import urllib.request

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.editor.conftest import editor
from tests.support import cimtnet, diseased_phantom, measure, picture, plain_phantom, reviewing, table, train

PHANTOM = plain_phantom(seed=2)
SCALE = "mm_per_px=0.06"


@pytest.fixture
def results(tmp_path):
    other = PHANTOM.scan.pixels.copy()
    other[0, 0] += 1
    picture(tmp_path / "scans" / "a.png", PHANTOM.scan.pixels)
    picture(tmp_path / "scans" / "b<i>.png", other)
    measure(tmp_path / "scans", tmp_path / "out", SCALE)
    return tmp_path / "out"


def rows(results):
    return {row["id"]: row for row in table(results / "measurements.csv")}


def start(page, address, name="a"):
    page.goto(address)
    expect(page.locator("#name")).to_have_text(name)


def on_screen(page, x, y, shape=PHANTOM.scan.pixels.shape):
    """The whole frame is centred on the stage."""
    box = page.locator("#lines").bounding_box()
    zoom = min(box["width"] / shape[1], box["height"] / shape[0])
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    return (middle + zoom * (np.array([x, y]) + 0.5 - np.array(shape[::-1]) / 2)).tolist()


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()
    saved(page)


def saved(page):
    expect(page.locator("#saved")).to_have_text("All changes saved")


def cimt(page):
    return float(page.locator("#cimt").inner_text())


def trace_by_hand(page, thicker_px=0):
    for line, deeper_px in ((PHANTOM.truth.li, 0), (PHANTOM.truth.ma, thicker_px)):
        for k in np.linspace(5, len(line.x) - 5, 6).astype(int):
            page.mouse.click(*on_screen(page, line.x[k], line.y[k] + deeper_px))
        page.keyboard.press("Enter")
    saved(page)


def test_one_key_decides_and_moves_on_and_the_tables_follow(page, results):
    with editor(results) as (_, address):
        page.goto(address)
        page.get_by_label("Name", exact=True).fill("Zoë")
        page.keyboard.press("Enter")
        expect(page.locator("#name")).to_have_text("a")
        page.keyboard.press("a")
        expect(page.locator("#name")).to_have_text("b<i>")
        page.keyboard.press("r")
        page.keyboard.press("1")
        expect(page.locator("#progress")).to_have_text("2 of 2 reviewed")
    reviewed = rows(results)
    assert (reviewed["a"]["review"], reviewed["a"]["reviewer"]) == ("accepted", "Zoë")
    assert (reviewed["b<i>"]["reason"], reviewed["b<i>"]["cimt_mean_mm"]) == ("rejected by Zoë: poor image", "")
    assert measure(results.parent / "scans", results, SCALE)[1] == list(reviewed.values())


def test_a_plaque_is_dismissed_and_confirmed_again(page, tmp_path):
    picture(tmp_path / "scans" / "a.png", diseased_phantom().scan.pixels)
    measure(tmp_path / "scans", results := tmp_path / "out", SCALE)
    with editor(results, "reader=Ann") as (_, address):
        start(page, address)
        page.get_by_role("button", name="Dismiss").click()
        expect(page.locator("#flags")).to_contain_text("dismissed plaque")
        expect(page.locator("#numbers")).to_contain_text("absent")
        page.get_by_role("button", name="Confirm").click()
        expect(page.locator("#numbers")).to_contain_text("present")
    assert [(row["verdict"], row["judged_by"]) for row in table(results / "plaques.csv")] == [("present", "Ann")]


def test_dragging_trimming_and_undoing_survive_a_killed_server(page, results):
    before = rows(results)["a"]
    x = (float(before["segment_left_mm"]) + 5) / 0.06
    ma = np.loadtxt(results / "contours" / "a-MA.txt") - 1
    y = np.interp(x, *ma.T)
    with editor(results, "reader=Ann") as (process, address):
        start(page, address)
        model_mm = cimt(page)
        page.locator("#snap").uncheck()
        page.locator("#reach").fill("20")
        drag(page, on_screen(page, x, y), on_screen(page, x, y + 3))
        edited_mm = cimt(page)
        assert edited_mm > model_mm + 0.05
        page.keyboard.press("Control+z")
        expect(page.locator("#cimt")).to_have_text(f"{model_mm:.3f}")
        page.keyboard.press("Control+Shift+z")
        expect(page.locator("#cimt")).to_have_text(f"{edited_mm:.3f}")
        end_x, end_y = on_screen(page, ma[0, 0], ma[0, 1] - 6)
        drag(page, (end_x - 9, end_y), on_screen(page, ma[0, 0] + 50, y))
        shown_mm = cimt(page)
        process.kill()
        process.wait()
        page.keyboard.press("a")
        expect(page.locator("#alarm")).to_contain_text("Not saved")
    assert cimtnet("tables", f"results={results}") == 0
    after = rows(results)["a"]
    assert (after["review"], float(after["segment_mean_mm"])) == ("edited", pytest.approx(shown_mm, abs=6e-4))
    assert float(before["length_mm"]) - float(after["length_mm"]) == pytest.approx(3, abs=0.15)


def test_a_line_snaps_back_to_its_echo(page, results):
    li = np.loadtxt(results / "contours" / "a-LI.txt") - 1
    x, y = li[len(li) // 2]
    with editor(results, "reader=Ann") as (_, address):
        start(page, address)
        drag(page, on_screen(page, x, y), on_screen(page, x, y - 3))
    assert np.interp(x, *(np.loadtxt(results / "contours" / "a-LI.txt") - 1).T) == pytest.approx(y, abs=1.5)


def test_a_second_tab_cannot_overwrite_what_it_has_not_seen(page, results):
    with editor(results, "reader=Ann") as (_, address):
        other = page.context.new_page()
        start(page, address)
        start(other, address)
        page.keyboard.press("t")
        trace_by_hand(page, thicker_px=2)
        other.keyboard.press("a")
        expect(other.locator("#alarm")).to_contain_text("another tab")
        assert cimt(other) == cimt(page)


def test_a_scan_without_a_scale_gets_one_from_two_ticks_and_the_model_traces_a_picked_vessel(page, results, tmp_path):
    measure(tmp_path / "scans", unscaled := tmp_path / "unscaled")
    with editor(unscaled, "reader=Ann") as (_, address):
        start(page, address)
        page.keyboard.press("s")
        for y in (50, 50 + 20 / 0.06):
            page.mouse.click(*on_screen(page, 30, y))
        page.get_by_label("Millimetres").fill("20,0")
        page.get_by_text("Set for all").click()
        expect(page.locator("#alarm")).to_contain_text("2 measured again")
        li = PHANTOM.truth.li
        page.keyboard.press("v")
        page.mouse.click(*on_screen(page, li.x.mean(), li.y.mean() - 40))
        expect(page.locator("#review")).to_have_text("edited by Ann")
    for _ in range(2):  # a rerun keeps the reader's scale
        for name, row in rows(unscaled).items():
            assert float(row["cimt_mean_mm"]) == pytest.approx(float(rows(results)[name]["cimt_mean_mm"]), abs=0.02)
            assert row["calibration"] == "reviewer"
        measure(tmp_path / "scans", unscaled)


def test_blind_readings_see_no_other_lines_and_enter_the_report(page, results, tmp_path):
    before = rows(results)
    for reader, thicker_px in (("Ann", 0), ("Bob", 2)):
        with editor(results, f"reader={reader}", "blind=true") as (_, address):
            page.goto(address)
            expect(page.locator("#status")).to_have_text("blind")
            page.locator("#snap").uncheck()
            for _ in range(2):
                expect(page.locator("#cimt")).to_have_text("\u2013")
                trace_by_hand(page, thicker_px)
                page.keyboard.press("ArrowDown")
    assert rows(results) == before
    assert cimtnet("report", f"data.root={results}", "data.reference=Ann", f"out={tmp_path / 'report'}") == 0
    overall = {row["method"]: row for row in table(tmp_path / "report" / "tables" / "overall.csv")}
    assert overall.keys() == {"Bob", "Computerized-ribbon"}
    assert float(overall["Bob"]["bias_um"]) == pytest.approx(120, abs=25)


def test_a_loop_plays_and_scrubs(page, tmp_path):
    assert cimtnet("simulate", "n=1", "frames=70", f"out={tmp_path / 'loops'}") == 0
    measure(tmp_path / "loops" / "manifest.csv", tmp_path / "out")
    with editor(tmp_path / "out", "reader=Ann") as (_, address):
        start(page, address, "loop_0000")
        with page.expect_response(re.compile("image.*frame=70")):
            box = page.locator("#curve").bounding_box()
            page.mouse.click(box["x"] + box["width"] - 2, box["y"] + 20)
        with page.expect_response(re.compile(r"image.*frame=(2|3)$")):
            page.keyboard.press("Space")
        page.keyboard.press("a")
        saved(page)
    assert table(tmp_path / "out" / "loops.csv")[0]["review"] == "accepted"


def test_a_dispute_is_listed_and_settled_and_work_without_a_scan_is_shown(page, results, tmp_path):
    with reviewing(results) as ann:
        ann.reject("b<i>", "motion")
    (tmp_path / "scans" / "b<i>.png").unlink()
    measure(tmp_path / "scans", results, "overwrite=true")
    with reviewing(shutil.copytree(results, tmp_path / "bob"), "Bob") as bob:
        bob.reject("a", "shadow")
    with reviewing(results) as ann:
        ann.accept("a")
    assert cimtnet("merge", f"results=[{results},{tmp_path / 'bob'}]", f"out={tmp_path / 'both'}") == 1
    with editor(tmp_path / "both", "reader=Cy") as (_, address):
        start(page, address)
        expect(page.locator("#unapplied")).to_contain_text("b<i>: Ann rejected it (motion)")
        page.get_by_label("Show").select_option("recheck")
        expect(page.locator("#rows")).to_contain_text("look again")
        page.get_by_text("Keep: Bob rejected it").click()
        expect(page.locator("#review")).to_have_text("rejected by Bob")
        page.keyboard.press("Control+z")
        expect(page.locator("#flags")).to_contain_text("Ann accepted it, but Bob rejected it (shadow)")
        page.get_by_text("Keep: Ann accepted it").click()
        expect(page.locator("#review")).to_have_text("accepted by Ann")
    assert rows(tmp_path / "both")["a"]["recheck"] == ""


def test_moved_scans_are_found_by_their_pixels_and_remembered(results, tmp_path):
    moved = (tmp_path / "scans").rename(tmp_path / "elsewhere")
    (moved / "a.png").unlink()
    picture(moved / "renamed.tiff", PHANTOM.scan.pixels)
    for options in ([f"input={moved}"], []):
        with editor(results, *options) as (_, address):
            assert ask(f"{address}api/image?id=a&frame=1") == 200


def ask(url, body=None, **headers):
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(url, data, headers | {"Content-Type": "application/json"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


def test_it_answers_only_with_its_token_its_host_and_its_scans(results):
    with editor(results) as (_, address):
        root = address.rsplit("/", 2)[0]
        assert root.startswith("http://127.0.0.1:")
        assert ask(f"{address}api/image?id=a&frame=1") == 200
        assert ask(f"{root}/api/image?id=a&frame=1") == ask(f"{root}/guess/") == 403
        assert ask(address, Host="elsewhere.example") == 400
        assert ask(f"{address}api/image?id=../scans/a.png&frame=1") == 400
        assert ask(f"{address}%2e%2e/server.py") == 404


def test_reviewed_tracings_teach_the_model(phantoms, tmp_path):
    _, measured = measure(phantoms, tmp_path / "out")
    assert train(tmp_path / "out", tmp_path / "run") == 2
    names = [row["id"] for row in measured if row["cimt_mean_mm"]][:8]
    with editor(tmp_path / "out") as (_, address):
        for name, kind in zip(names, ["rejected", *["accepted"] * 7], strict=True):
            assert (
                ask(f"{address}api/change", {"reader": "Ann", "id": name, "version": 0, "action": {"kind": kind}})
                == 200
            )
    assert train(tmp_path / "out", tmp_path / "run", "fold=0") == 0
    assert list(json.loads((tmp_path / "run" / "splits.json").read_text())["images"]) == names[1:]
