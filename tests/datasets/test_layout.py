import shutil
from collections import Counter

import numpy as np
import pytest

from benchmarks import standin
from cimtnet import InputError
from cimtnet.datasets.checks import check_recordings
from cimtnet.datasets.folds import split
from cimtnet.datasets.loader import find_traced_recordings


def checked(*roots):
    cases, problems = check_recordings(find_traced_recordings(roots), None)
    assert not problems
    return cases


def describe(folder, patient=lambda n: n // 2, centre=lambda n: "A"):
    rows = [f"phantom_{n:04d};p{patient(n)};{centre(n)}" for n in range(15)]
    (folder / "cases.csv").write_text("\n".join(["ID;Patient;Centre", *rows]))


def test_both_archives_are_found_with_their_patients_centres_and_classes(cubs):
    cases = {traced.id: traced.recording.attributes for traced in checked(cubs)}
    assert len(cases) == 30
    assert cases["clin_0694_L"]["patient"] == cases["clin_0694_R"]["patient"]
    assert (cases["clin_0694_L"]["center"], cases["clin_0695_L"]["center"]) == ("Cyprus", "Pisa")
    assert [cases["tech_203"][key] for key in ("center", "morphology", "snr")] == [
        "Porto",
        "curved down",
        "low",
    ]
    assert cases["tech_401"]["simulated"] == "yes"


def test_given_lists_serve_one_archive_and_unlisted_images_get_folds(cubs, phantoms):
    folds, _ = split(checked(cubs / standin.TECHNICAL, phantoms), "folds", 0, 0)
    assert [name for name in folds[0].test if name.startswith("tech")] == [f"tech_00{n}" for n in range(1, 5)]
    assert Counter(name for fold in folds for name in fold.test).most_common(1)[0][1] == 1
    assert sum(len(fold.test) for fold in folds) == 35


@pytest.mark.parametrize("seed", range(4))
def test_made_folds_keep_patients_whole_and_test_each_image_once(own_phantoms, seed):
    describe(own_phantoms)
    folds, locked = split(checked(own_phantoms), "folds", seed, 0.2)
    assert locked
    assert sorted([*locked, *(name for fold in folds for name in fold.test)]) == [f"phantom_{n:04d}" for n in range(15)]
    for fold in folds:
        sides = [{int(name[-2:]) // 2 for name in names} for names in (fold.train, fold.val, fold.test, locked)]
        assert sum(map(len, sides)) == len(set.union(*sides)) == 8


def test_made_folds_are_balanced_by_centre_and_a_centre_can_be_left_out(own_phantoms):
    describe(own_phantoms, patient=lambda n: n, centre=lambda n: "ABC"[n // 5])
    cases = checked(own_phantoms)

    def centres(names):
        return sorted(int(name[-2:]) // 5 for name in names)

    assert [centres(fold.test) for fold in split(cases, "folds", 0, 0)[0]] == [[0, 1, 2]] * 5
    for index, fold in enumerate(split(cases, "centers", 0, 0)[0]):
        assert centres(fold.test) == [index] * 5
        assert index not in centres(fold.train + fold.val)


def test_a_copy_of_an_image_stays_on_its_side(own_phantoms):
    for path in list(own_phantoms.rglob("phantom_0000*")):
        shutil.copy(path, path.with_name(path.name.replace("phantom_0000", "copy")))
    for fold in split(checked(own_phantoms), "folds", 0, 0)[0]:
        assert ("copy" in fold.test) == ("phantom_0000" in fold.test)


def write_lists(folder, **names):
    (fold := folder / "Folds" / "f0").mkdir(parents=True)
    for part, name in names.items():
        (fold / f"{part}List.txt").write_text(f"{name}\r\n")


def test_lists_that_split_a_patient_are_refused_unless_allowed(own_phantoms):
    describe(own_phantoms)
    write_lists(own_phantoms, Train="phantom_0000.png", Test="images/phantom_0001.tiff", Val="phantom_0002")
    with pytest.raises(InputError, match="phantom_0000 in train and phantom_0001 in test"):
        split(checked(own_phantoms), "folds", 0, 0)
    (fold,), _ = split(checked(own_phantoms), "folds", 0, 0, allow_overlap=True)
    assert "phantom_0001" in fold.test


def test_lists_that_match_no_image_are_refused(own_phantoms):
    write_lists(own_phantoms, Train="a.png", Test="b.png", Val="c.png")
    with pytest.raises(InputError, match="name none of the images"):
        split(checked(own_phantoms), "folds", 0, 0)


def test_too_few_patients_are_told_how_many_are_needed(phantoms):
    with pytest.raises(InputError, match=r"4 patients.*at least 5"):
        split(checked(phantoms)[:4], "folds", 0, 0)


def test_every_problem_is_listed_at_once(own_phantoms):
    profiles = own_phantoms / "LIMA-Profiles" / "GT-Phantom"
    (own_phantoms / "CF" / "phantom_0000_CF.txt").unlink()
    (profiles / "phantom_0001-LI.txt").write_text("words")
    np.savetxt(profiles / "phantom_0002-LI.txt", np.loadtxt(profiles / "phantom_0002-MA.txt") + np.array([0, 5]))
    (profiles / "phantom_0003-MA.txt").write_text("1 1\n100 9000\n200 5")
    (own_phantoms / "images" / "phantom_0004.tiff").write_bytes(b"")
    usable, problems = check_recordings(find_traced_recordings([own_phantoms]), None)
    assert len(usable) == 10
    expected = ["no calibration", "no numbers", "LI lies below MA", "off the", "empty"]
    assert all(words in problem for words, problem in zip(expected, problems.values(), strict=True))


def test_an_id_in_two_roots_is_refused(phantoms, own_phantoms):
    with pytest.raises(InputError, match="share the id"):
        find_traced_recordings([phantoms, own_phantoms])
