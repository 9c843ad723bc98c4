import shutil

import numpy as np
import pytest

from cimtnet import Spacing, Tracing, Wall
from cimtnet.core.measurement import measure_tracing
from cimtnet.core.protocol import PROTOCOLS
from cimtnet.core.tracing import Bulb
from cimtnet.io.profiles import write_wall
from tests.support import PIXELS, cimtnet, measure, picture, table

X = np.arange(20.0, 420)
PLAQUE_MM = 1.2 * np.exp(-(((X - 340) / 30) ** 2))


def study(folder, header, *scans):
    """Each scan is its manifest's cells, and the thickness along its wall."""
    for index, (_, thickness_mm) in enumerate(scans):
        picture(folder / f"{index}.png", np.roll(PIXELS, index, axis=0))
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
    assert [row["protocol"] for row in rows] == ["ase", "ase", "mannheim"]


def test_a_spreadsheets_decimal_point_does_not_split_a_participant(tmp_path):
    study(tmp_path, "patient,visit", ("7,1", 0.6), ("7.0,1.0", 0.8))
    (row,) = table(tmp_path / "out" / "participants.csv")
    assert row["scans_used"] == "2"
