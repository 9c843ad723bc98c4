"""No patient reaches two folds, however a data set names its images."""

import shutil

import pytest

from cimtnet import InputError
from cimtnet.datasets.checks import check_recordings
from cimtnet.datasets.folds import describe_patients, split
from cimtnet.datasets.loader import find_traced_recordings
from cimtnet.datasets.patients import guess_patient
from cimtnet.io.columns import participant_of
from cimtnet.io.who_is_who import unclear_participants
from tests.support import write_manifest

IMAGES = 14


@pytest.fixture
def renamed(phantoms, tmp_path):
    """A data set without a table, whose image n is called `name(n)`."""

    def copy(name):
        for n in range(IMAGES):
            for path in phantoms.rglob(f"phantom_{n:04d}*"):
                target = tmp_path / path.parent.relative_to(phantoms) / path.name.replace(f"phantom_{n:04d}", name(n))
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, target)
        return tmp_path

    return copy


def checked(folder):
    cases, problems = check_recordings(find_traced_recordings([folder]), None)
    assert not problems
    return cases


def pairs_stay_together(folder, name):
    folds, _ = split(checked(folder), "folds", 0, 0)
    return all((name(n) in fold.test) == (name(n + 1) in fold.test) for fold in folds for n in range(0, IMAGES, 2))


@pytest.mark.parametrize(
    "name", [lambda n: f"P{n // 2}_{'LR'[n % 2]}", lambda n: f"x{n // 2}_png.rf.{n:032x}"], ids=["sides", "copies"]
)
def test_relatives_are_known_by_their_names_and_the_training_says_so(renamed, name):
    folder = renamed(name)
    assert pairs_stay_together(folder, name)
    assert "14 images of 7 patients: 14 have one that was taken from their names" in describe_patients(checked(folder))


@pytest.mark.parametrize(
    ("names", "patient"),
    [
        (["P7_L", "P7-right", "P7R", "P7_LCCA_2", "P7/left/1", "left/P7", "P7_frame12", "train/P7_L_jpg.rf.9f"], "P7"),
        (["cca_left_007", "cca_right_007"], "cca_007"),
    ],
)
def test_names_of_one_patient(names, patient):
    assert {guess_patient(name) for name in names} == {patient}


@pytest.mark.parametrize("name", ["phantom_0001", "cy_AAABR", "frame_3", "train/001", "L"])
def test_a_name_that_says_nothing_is_its_own_patient(name):
    assert guess_patient(name) == name


def test_a_table_whose_ids_lost_their_zeros_is_matched_and_its_spellings_are_one(renamed):
    folder = renamed(name := lambda n: f"{n + 1:03d}")
    write_manifest(folder / "cases.csv", "id,Patient No", *(f"{n + 1},{n // 2}{'.0' * (n % 2)}" for n in range(IMAGES)))
    assert pairs_stay_together(folder, name)
    assert "14 have a stated patient" in describe_patients(checked(folder))


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (lambda n: f"scan{n}x,P{n}", "no row has the name of one image"),
        (lambda n: f"{n + 3},P{n}", "no patient is given for 2 images"),
        (lambda n: f"{n + 1},{'0' * (n % 2)}{n // 2}", "may be one patient or two"),
        (lambda n: f"{n + 1},4.1023{n // 2}E+11", "a spreadsheet has rounded"),
    ],
)
def test_a_table_that_could_let_a_patient_leak_is_refused(renamed, row, words):
    folder = renamed(lambda n: f"{n + 1:03d}")
    write_manifest(folder / "cases.csv", "id,patient", *map(row, range(IMAGES)))
    with pytest.raises(InputError, match=words):
        split(checked(folder), "folds", 0, 0)


@pytest.mark.parametrize(
    "name", [lambda n: f"P{'0' * (n % 2)}{n // 2}_{'LR'[n % 2]}", lambda n: f"P{n // 2}_v{n % 2}_L"]
)
def test_leading_zeros_and_visits_in_names_do_not_part_relatives(renamed, name):
    assert pairs_stay_together(renamed(name), name)


def test_a_centre_is_one_however_it_is_spelt(renamed):
    folder = renamed(lambda n: f"s{n}")
    centres = ["Nicosia", "nicosia.", "M\u00e1laga", "Ma\u0301laga"]
    write_manifest(folder / "cases.csv", "id,center", *(f"s{n},{centres[n % 4]}" for n in range(IMAGES)))
    assert len(split(checked(folder), "centers", 0, 0)[0]) == 2


def test_a_table_under_another_name_is_named(renamed):
    folder = renamed(lambda n: f"s{n}")
    write_manifest(folder / "metadata.csv", "id,patient", "s0,A")
    assert "metadata.csv: not read" in " ".join(find_traced_recordings([folder])[0].data_set.remarks([]))


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("patient,centre", "1,Oslo", "1,Rome"),
        ("patient,time", "1,pre", "1,post"),
        ("patient,side", "P1_L,L", "P1_R,R"),
        ("patient,visit", "1,2024-01-13 09:15", "1,2024-01-13 09:22"),
        ("patient,visit", "1,2024-01-13", "1,45304"),
    ],
)
def test_rows_that_may_or_may_not_belong_together_are_doubted(header, first, second):
    rows = [dict(zip(header.split(","), row.split(","), strict=True)) for row in (first, second)]
    assert next(unclear_participants(rows), None)


@pytest.mark.parametrize("cell", ["unknown", "-", "?", '"', "None"])
def test_a_placeholder_is_no_patient(cell):
    assert not participant_of({"patient": cell}).patient
