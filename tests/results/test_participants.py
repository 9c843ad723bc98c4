import shutil

import numpy as np
import openpyxl
import pytest

from cimtnet import Spacing, Tracing, Wall
from cimtnet.core.measurement import measure_tracing
from cimtnet.core.protocol import PROTOCOLS
from cimtnet.core.tracing import Bulb
from cimtnet.io.profiles import write_wall
from tests.support import PIXELS, cimtnet, measure, picture, split_screen, table, write_manifest

X = np.arange(20.0, 420)
PLAQUE_MM = 1.2 * np.exp(-(((X - 340) / 30) ** 2))
LEVEL_WALL = np.random.default_rng(0).integers(40, 120, (300, 440), np.uint8)
LEVEL_WALL[90:200] //= 10
LEVEL_WALL[200:208] += 120


def study(folder, header, *scans):
    """Each scan is its manifest's cells, and the thickness along its wall."""
    for index, (_, thickness_mm) in enumerate(scans):
        picture(folder / f"{index}.png", np.roll(LEVEL_WALL, index, axis=1))
        write_wall(folder / "traced", str(index), Wall.from_depths(X, 200 - thickness_mm / 0.06 + 0 * X, 200 + 0 * X))
    (folder / "m.csv").write_text(
        "\n".join([f"path,{header}", *(f"{k}.png,{cells}" for k, (cells, _) in enumerate(scans))])
    )
    return participants(folder)


def participants(folder):
    measure(folder / "m.csv", folder / "out", "mm_per_px=0.06", "model=none", f"contours={folder / 'traced'}")
    return table(folder / "out" / "participants.csv")


def test_visits_sides_doubts_and_plaque(tmp_path):
    first, second = study(
        tmp_path,
        "Participant,side,visit",
        *(("P1,LCCA,1", 0.6), ("p1,left,1", 0.7), ("P1,R.,1", 0.85), ("P1,,1", 1.0), ("P1,RCCA,1", 0.2)),
        ("P1,L,2", 0.6 + PLAQUE_MM),
    )
    assert [first[name] for name in ("left_mean_mm", "right_mean_mm", "cimt_mean_mm")] == ["0.65", "0.85", "0.75"]
    assert (first["scans_used"], first["scans_left_out"]) == ("3", "2")
    assert first["note"] == "3: side '' is not left or right; 4: too thin to be a wall"
    assert (float(second["cimt_mean_mm"]), float(second["plaque_max_mm"])) == pytest.approx((0.6, 1.8), abs=0.03)
    within = table(tmp_path / "out" / "repeatability.csv")[0]
    assert (within["repeats"], float(within["within_sd_mm"])) == ("within a visit", pytest.approx(0.0707))


def test_a_patient_without_a_side_and_a_file_listed_twice(tmp_path):
    study(tmp_path, "patient", ("P1", 0.6), ("P1", 0.8), ("P1", 0.6))
    shutil.copy(tmp_path / "0.png", tmp_path / "2.png")
    (row,) = participants(tmp_path)
    assert (row["cimt_mean_mm"], row["note"]) == ("0.7", "2: the same image as 0")


def test_another_protocol_needs_neither_the_scans_nor_a_model(tmp_path):
    study(tmp_path, "patient", ("P1", 0.6 + PLAQUE_MM))
    (tmp_path / "0.png").unlink()
    assert cimtnet("tables", f"results={tmp_path / 'out'}", "protocol=whole") == 0
    (row,) = table(tmp_path / "out" / "participants.csv")
    assert (row["protocol"], float(row["cimt_mean_mm"])) == ("whole", pytest.approx(0.6 + PLAQUE_MM.mean(), abs=0.02))


@pytest.mark.parametrize(("name", "from_bulb_mm", "has_plaque"), [("mannheim", 7.5, False), ("ase", 0, True)])
def test_where_each_protocol_measures(name, from_bulb_mm, has_plaque):
    wall = Wall.from_depths(X, 200 - (0.6 + PLAQUE_MM) / 0.06, 200 + 0 * X)
    measured = measure_tracing(Tracing(wall, bulb=Bulb(419, on_left=False)), Spacing(0.06, 0.06), PROTOCOLS[name])
    assert measured.bulb_distance_mm == pytest.approx(from_bulb_mm, abs=0.3)
    assert (measured.segment.max_mm > 1) == has_plaque


def test_a_rerun_keeps_the_folders_protocol(tmp_path):
    picture(tmp_path / "scans" / "a.png", PIXELS)
    calls = (["protocol=ase"], [], ["overwrite=true"])
    rows = [measure(tmp_path / "scans", tmp_path / "out", "mm_per_px=0.06", *options)[1][0] for options in calls]
    assert [row["protocol"] for row in rows] == ["ase"] * 3


def test_a_spreadsheets_decimal_point_does_not_split_a_participant(tmp_path):
    study(tmp_path, "patient,visit", ("7,1", 0.6), ("7.0,1.0", 0.8))
    (row,) = table(tmp_path / "out" / "participants.csv")
    assert row["scans_used"] == "2"


@pytest.mark.parametrize("column", ["visit_id", "timepoint", "Visit No", "Visit No.", "Time point", "SESSION"])
def test_a_visit_is_understood_under_other_names(tmp_path, column):
    rows = study(tmp_path, f"patient,{column}", ("P1,baseline", 0.6), ("P1,year 2", 0.8))
    assert [(row["visit"], row["cimt_mean_mm"]) for row in rows] == [("baseline", "0.6"), ("year 2", "0.8")]


def test_merged_cells_hold_for_each_of_their_rows(tmp_path):
    study(tmp_path, "patient", *(("P1", mm) for mm in (0.6, 0.7, 0.8, 0.9)))
    book = openpyxl.Workbook()
    for row in (("path", "patient", "visit", "side"), *((f"{k}.png", "P1", k // 2, "LR"[k % 2]) for k in range(4))):
        book.active.append(row)
    for cells in ("B2:B5", "C2:C3", "C4:C5"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "m.xlsx")
    measure(tmp_path / "m.xlsx", tmp_path / "out")
    assert [row["cimt_mean_mm"] for row in table(tmp_path / "out" / "participants.csv")] == ["0.65", "0.85"]


def test_a_row_without_its_visit_is_averaged_with_no_other(tmp_path, capsys):
    rows = study(tmp_path, "patient,visit", ("P1,1", 0.6), ("P1,", 0.7), ("P1,2", 0.8), ("P1,", 0.9))
    assert [(row["visit"], row["cimt_mean_mm"]) for row in rows] == [("1", "0.6"), ("", ""), ("2", "0.8")]
    assert "2 scans, such as 1, count for no participant" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("first", "second"), [("7", "7.0"), ("Zo\u00eb", "ZOE\u0308"), ("P 1", "P\u00a01"), ("P1", "\u200bp1")]
)
def test_two_spellings_are_one_patient_in_every_table(tmp_path, first, second):
    rows = study(tmp_path, "patient,side,visit", (f"{first},L,1", 0.6), (f"{second},L,2", 0.7))
    assert [row["patient"] for row in rows + table(tmp_path / "out" / "measurements.csv")] == [first] * 4
    assert table(tmp_path / "out" / "repeatability.csv")[0]["repeats"] == "between visits"


@pytest.mark.parametrize("spelling", ["13/01/2024", "1/13/2024", "13.1.2024", "2024-01-13 00:00:00", "13 Jan 2024"])
def test_two_spellings_of_a_date_are_one_visit(tmp_path, spelling):
    (row,) = study(tmp_path, "patient,visit", ("P1,2024-01-13", 0.6), (f"P1,{spelling}", 0.8))
    assert row["scans_used"] == "2"


@pytest.mark.parametrize(
    ("header", "first", "second", "words"),
    [
        ("patient", "007", "7", "'007' and '7' may be one patient or two"),
        ("patient", "P-01", "P1", "may be one patient or two"),
        ("patient", "4.10237E+11", "4.10237E+11", "a spreadsheet has rounded"),
        ("patient,visit", "P1,2024-01-05", "P1,05/01/2024", "may be one visit or two"),
        ("patient,visit", "P1,V1", "P1,1", "may be one visit or two"),
        ("patient,exam date", "P1,2024-01-05", "P1,2026-01-05", "name it visit"),
        ("patient,visit_id,timepoint", "P1,1,a", "P1,2,a", "may both hold the visit"),
    ],
)
def test_a_doubt_about_who_is_who_stops_the_command(tmp_path, capsys, header, first, second, words):
    manifest = write_manifest(tmp_path / "m.csv", f"path,{header}", f"a.png,{first}", f"b.png,{second}")
    assert measure(manifest, tmp_path / "out")[0] == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_panes_of_a_split_screen_count_once_a_row_names_them(tmp_path):
    picture(tmp_path / "dual.png", split_screen())
    measure(
        write_manifest(tmp_path / "m.csv", "path,patient,side", "dual.png,P1,L"), tmp_path / "out", "mm_per_px=0.06"
    )
    (row,) = table(tmp_path / "out" / "participants.csv")
    assert (row["scans_used"], "no row names this pane" in row["note"]) == ("0", True)
    assert not (tmp_path / "out" / "repeatability.csv").exists()

    manifest = write_manifest(tmp_path / "m.csv", "path,pane,patient,side", "dual.png,1,P1,L", "dual.png,2,P1,R")
    status, (left, right) = measure(manifest, tmp_path / "out")
    (row,) = table(tmp_path / "out" / "participants.csv")
    assert (status, left["id"], right["id"]) == (0, "dual#1", "dual#2")
    assert (row["left_mean_mm"], row["right_mean_mm"]) == (left["segment_mean_mm"], right["segment_mean_mm"])
