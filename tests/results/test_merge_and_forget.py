import io
import shutil

import pytest

from tests.support import (
    cimtnet,
    files_in,
    measure,
    move_contour,
    picture,
    reviewing,
    rows_by_id,
    small_phantom,
    table,
    write_manifest,
)

HEADER = "path,id,mm_per_px,patient,side"
OWNERS = {"a": "Quixote", "b": "Quixote", "c": "P2", "d": "P3", "e": "P4"}
ROWS = [f"scans/{patient}_{name}.png,{patient}/{name},0.1,{patient},L" for name, patient in OWNERS.items()]
PHANTOMS = {name: small_phantom(seed) for seed, name in enumerate(OWNERS, 2)}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    for name, patient in OWNERS.items():
        picture(home / "scans" / f"{patient}_{name}.png", PHANTOMS[name].scan.pixels)
    measure(write_manifest(home / "m.csv", HEADER, *ROWS), home / "ann", "masks=true", "cubs=true")
    shutil.copytree(home / "ann", home / "bob")
    return home


@pytest.fixture(autouse=True)
def home(measured, tmp_path, monkeypatch):
    monkeypatch.chdir(home := shutil.copytree(measured, tmp_path / "study"))
    return home


def merge():
    return cimtnet("merge", "results=[ann,bob]", "out=both")


def test_all_work_is_joined_and_disagreements_count_for_nobody(home, capsys):
    with reviewing(home / "ann") as ann:
        ann.accept("Quixote/a")
        ann.draw("Quixote/b", PHANTOMS["b"].truth, 2)
        ann.accept("P2/c")
        ann.set_scale("P3/d", 0.09)
        ann.set_scale("P4/e", 0.1)
    with reviewing(home / "bob", "Bob") as bob:
        bob.accept("Quixote/a")
        bob.reject("P2/c", "shadow")
        bob.set_scale("P3/d", 0.11)
        bob.set_scale("P4/e", 0.101)
    shutil.rmtree("scans")
    before = files_in(home / "ann"), files_in(home / "bob")
    assert merge() == 1
    assert before == (files_in(home / "ann"), files_in(home / "bob"))

    rows = rows_by_id(home / "both")
    assert (rows["Quixote/a"]["reviewer"], rows["Quixote/b"]["review"]) == ("Ann and Bob", "edited")
    assert rows["P4/e"]["mm_per_px_y"] == "0.1005"
    assert {row["id"]: row["why"] for row in table(home / "both" / "recheck.csv")} == {
        "P2/c": "Ann accepted it, but Bob rejected it (shadow)",
        "P3/d": "Ann set its scale to 0.09 mm per pixel, but Bob set its scale to 0.11 mm per pixel; "
        "set its scale anew",
    }
    assert [row["scans_used"] for row in table(home / "both" / "participants.csv")] == ["2", "0", "0", "1"]
    assert "2 need another look" in capsys.readouterr().out
    assert files_in(home / "both")["overlays/Quixote/b.png"] == before[0]["overlays/Quixote/b.png"]


def test_a_settled_dispute_stays_settled_when_the_same_copies_come_again(home):
    with reviewing(home / "ann") as ann:
        ann.accept("P2/c")
    with reviewing(home / "bob", "Bob") as bob:
        bob.reject("P2/c")
    merge()
    with reviewing(home / "both", "Cy") as cy:
        cy.accept("P2/c")
    assert cimtnet("merge", "results=[bob,both,ann]", "out=again") == 0
    assert rows_by_id(home / "again")["P2/c"]["reviewer"] == "Cy"


def test_blind_readings_of_two_copies_meet_in_the_report(home):
    for reader, thicker_px in (("Ann", 0), ("Bob", 1)):
        with reviewing(home / reader.lower(), reader, blind_round=1) as blind:
            for name in "cde":
                blind.draw(f"{OWNERS[name]}/{name}", PHANTOMS[name].truth, thicker_px)
    assert merge() == 0
    assert cimtnet("report", "data.root=both", "data.reference=Ann", "out=report") == 0
    overall = {row["method"]: row for row in table(home / "report" / "tables" / "overall.csv")}
    assert float(overall["Bob"]["bias_um"]) == pytest.approx(100, abs=5)


def test_copies_of_other_manifests_are_in_dispute_until_the_right_one_is_measured(home):
    rows = [ROWS[0].replace(",L", ",R"), ROWS[1].replace("Quixote/b", "renamed"), *ROWS[2:4]]
    measure(write_manifest(home / "bobs.csv", HEADER, *rows), home / "bob", "overwrite=true")
    assert merge() == 1
    rechecks = {row["id"]: row["why"] for row in table(home / "both" / "recheck.csv")}
    assert rechecks.keys() == {"Quixote/a", "P4/e"}
    assert "differ in its participant, side or visit" in rechecks["Quixote/a"]
    assert measure(home / "m.csv", home / "both")[1] == table(home / "ann" / "measurements.csv")


@pytest.mark.parametrize(("option", "words"), [("model=foam", "model or reader"), ("protocol=ase", "protocol")])
def test_copies_with_other_settings_are_not_merged(home, capsys, option, words):
    measure(home / "m.csv", home / "bob", option, "overwrite=true")
    assert merge() == 2
    assert f"differ in their {words}" in capsys.readouterr().err
    assert not (home / "both").exists()


@pytest.mark.parametrize("answer", ["", "no\n"])
def test_forgetting_shows_what_would_go_and_asks(home, monkeypatch, capsys, answer):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    before = files_in(home / "ann")
    assert cimtnet("forget", "results=ann", "patient=quixote") == 2
    assert "the scan Quixote/a\n  the scan Quixote/b\n" in capsys.readouterr().out
    assert files_in(home / "ann") == before
    assert cimtnet("forget", "results=ann", "patient=Quixot", "yes=true") == 2


def test_nothing_is_left_of_a_forgotten_participant_and_nothing_brings_them_back(home, monkeypatch, capsys):
    rows = rows_by_id(home / "ann")
    traces = [b"uixote", b"windmill", *(rows[f"Quixote/{name}"]["pixels_hash"].encode() for name in "ab")]
    with reviewing(home / "ann") as ann:
        ann.reject("Quixote/a", "windmill")
        ann.accept("P2/c")
    move_contour(home / "ann" / "contours" / "Quixote" / "b-MA.txt", 1)
    measure(write_manifest(home / "fewer.csv", HEADER, *ROWS[1:]), home / "ann", "overwrite=true")

    def left_in(folder):
        files = files_in(home / folder)
        return [name for name in files if any(trace in name.encode() + files[name] for trace in traces)]

    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))
    assert cimtnet("forget", "results=ann", "patient=Quixote") == 0
    assert left_in("ann") == []
    assert not list(home.glob("ann/**/Quixote"))
    assert measure(home / "m.csv", home / "ann")[0] == 0
    assert "2 files, such as Quixote/a, are left out" in capsys.readouterr().err
    assert merge() == 0
    assert [row["review"] for row in table(home / "both" / "measurements.csv")] == ["accepted", "", ""]
    assert len(measure(home / "scans", home / "both", "mm_per_px=0.1", "overwrite=true")[1]) == 3
    assert left_in("ann") == left_in("both") == []


def test_a_shared_image_stays_for_the_other_participant(home):
    manifest = write_manifest(home / "m.csv", HEADER, *ROWS, "scans/P2_c.png,Quixote/z,0.1,Quixote,R")
    measure(manifest, home / "ann")
    with reviewing(home / "ann") as ann:
        ann.draw("Quixote/z", PHANTOMS["c"].truth, 2)
    assert cimtnet("forget", "results=ann", "patient=Quixote", "yes=true") == 0
    assert not any(b"uixote" in content for content in files_in(home / "ann").values())
    status, rows = measure(manifest, home / "ann")
    assert (status, rows[0]["id"], rows[0]["review"], rows[0]["status"]) == (0, "P2/c", "edited", "ok")


def test_the_last_participant_can_be_forgotten(home):
    assert cimtnet("forget", "results=ann", "patient=[Quixote,P2,P3]", "id=P4/e", "yes=true") == 0
    assert table(home / "ann" / "measurements.csv") == []
    assert measure(home / "m.csv", home / "ann") == (0, [])


@pytest.mark.parametrize("order", ["ann,bob", "bob,ann"])
def test_lines_that_were_traced_at_a_scale_since_taken_back_are_not_merged(home, order):
    right = rows_by_id(home / "ann")["P3/d"]["cimt_mean_mm"]
    with reviewing(home / "ann") as ann:
        ann.set_scale("P3/d", 0.133)
    shutil.rmtree("bob")
    shutil.copytree("ann", "bob")
    with reviewing(home / "bob", "Bob") as bob:
        bob.set_scale("P3/d", None)
    cimtnet("merge", f"results=[{order}]", "out=both")
    assert rows_by_id(home / "both")["P3/d"]["cimt_mean_mm"] == right


def test_forgetting_a_code_that_was_replaced_says_where_the_scans_are(home, capsys):
    recoded = [row.replace(",Quixote,L", ",S1,L") for row in ROWS]
    measure(write_manifest(home / "m.csv", HEADER, *recoded), home / "ann")
    assert cimtnet("forget", "results=ann", "patient=Quixote", "yes=true") == 1
    assert "now listed under another code: Quixote/a (S1)" in "".join(capsys.readouterr())


def test_another_convention_moves_a_placed_segments_lines_and_asks_about_corrected_ones(home):
    with reviewing(home / "ann") as ann:
        lines = ann.view("P2/c")["frame"]["lines"]
        ann.do("P2/c", kind="segment", x=lines["left"])
        lines = ann.view("P3/d")["frame"]["lines"]
        ann.do("P3/d", kind="drag", line="ma", to=(lines["left"], lines["ma"][0] + 1), reach_mm=1, snap=False)
    before = rows_by_id(home / "ann")
    measure(home / "m.csv", home / "ann", "reader=cyprus", "overwrite=true")
    after = rows_by_id(home / "ann")
    assert (after["P2/c"]["reader"], after["P2/c"]["segment_left_mm"]) == ("cyprus", before["P2/c"]["segment_left_mm"])
    assert after["P3/d"]["cimt_mean_mm"] == before["P3/d"]["cimt_mean_mm"]
    assert "corrected lines of the convention truth" in after["P3/d"]["recheck"]
    assert any("P3/d counts, and needs another look" in row["note"] for row in table(home / "ann" / "participants.csv"))


def test_the_scans_folder_in_place_of_the_manifest_does_not_drop_the_participants(home, capsys):
    assert measure(home / "scans", home / "ann")[0] == 2
    assert "has its participants from a manifest" in capsys.readouterr().err
