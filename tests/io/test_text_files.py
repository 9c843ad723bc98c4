import datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cimtnet import InputError, Wall
from cimtnet.io.cf_files import read_cf
from cimtnet.io.profiles import read_contour, read_wall, write_wall
from cimtnet.io.tables import read_table, write_table
from tests.support import table


@pytest.mark.parametrize(
    "text",
    [
        "1.5 11\n3 12.5\n6 10\n",
        "6 10\r\n\r\n1.5 11\r\n3 12.5",
        "1.5 3 6\n11 12.5 10\n",
        "1,5;11\n3;12,5\n6;10\n",
        "1,5 11\n3 12,5\n6 10\n",
        "x,y\n1.5,11\n3,12.5\n6,10\n",
        "Traced 2024\n\nX\tY\n1.5\t11\n3\t12.5\nNaN\tNaN\n6\t10\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_profiles_are_one_based_in_any_form(tmp_path, text, encoding):
    (path := tmp_path / "a-LI.txt").write_bytes(text.encode(encoding))
    contour = read_contour(path)
    assert (contour.x.tolist(), contour.y.tolist()) == ([0.5, 2, 5], [10, 11.5, 9])


@pytest.mark.parametrize("text", ["", "\n", "NaN", "NaN NaN\nNaN NaN\n"])
def test_an_empty_profile_is_unprocessed(tmp_path, text):
    (path := tmp_path / "a-LI.txt").write_text(text)
    assert read_contour(path) is None


@pytest.mark.parametrize(
    "text",
    [
        "words",
        "1 2 3\n4 5 6\n7 8 9",
        "1 2\n3\n4 5",
        "1 2",
        "5 9\n9 9\n0 0",
        "y x\n1 2\n3 4\n5 6",
        "NA,7\n2,7\n3,8\n4,9",
        "1 2\n3 inf\n5 6",
    ],
)
def test_a_bad_profile_is_named(tmp_path, text):
    (path := tmp_path / "a-LI.txt").write_text(text)
    with pytest.raises(InputError, match=r"a-LI\.txt"):
        read_contour(path)


@pytest.mark.parametrize("odd", ["3 5 7", "3 five", "Total: 2"])
def test_a_contours_odd_line_is_quoted(tmp_path, odd):
    (path := tmp_path / "a-LI.txt").write_text(f"x y\n1 5\n\n2 5\n{odd}\n")
    with pytest.raises(InputError, match=f"the line '{odd}' is not like"):
        read_contour(path)


@given(st.lists(st.floats(0, 2000), min_size=2, max_size=30))
def test_a_written_wall_reads_back(tmp_path_factory, depths):
    folder, y = tmp_path_factory.mktemp("wall"), np.array(depths)
    write_wall(folder, "deep/a", Wall.from_depths(np.arange(len(y)), y, y + 9))
    assert read_wall(folder, "deep/a").li.y == pytest.approx(y, abs=1e-3)


@pytest.mark.parametrize("text", ["0.06", "0,06\r\n", "\ufeff 6.0e-02 \n", '"0.06"'])
def test_calibration_files(tmp_path, text):
    (path := tmp_path / "a_CF.txt").write_text(text)
    assert read_cf(path).y_mm == 0.06


@given(
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([[], ["My study, 2024", ""], ["sep=;"]]),
    st.sampled_from(["id", "ID", " Id "]),
)
def test_tables_read_the_same_however_saved(tmp_path_factory, separator, encoding, end, title, key):
    lines = [*title, f"{key}{separator}Centre", f"a{separator}Málaga", separator, f"b{separator}"]
    (path := tmp_path_factory.mktemp("table") / "cases.csv").write_bytes(end.join(lines).encode(encoding))
    assert read_table(path, "id") == [{"id": "a", "Centre": "Málaga"}, {"id": "b", "Centre": ""}]


@pytest.mark.parametrize("last_line", ["", "c,\n", 'c,"x"\n'])
def test_an_unclosed_quote_names_its_line(tmp_path, last_line):
    (path := tmp_path / "m.csv").write_text(f'path,note\na,"two\nlines"\nb,"oops\n{last_line}')
    with pytest.raises(InputError, match="line 4: a quote is never closed"):
        read_table(path, "path")


def test_a_workbook_reads_as_its_user_sees_it(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Our study"], [], ["Path", "Patient", "CF", "visit"], ["a.png", 7, 0.06, datetime.date(2026, 3, 1)]):
        book.active.append(row)
    book.active["B4"].number_format = "000"
    book.save(tmp_path / "m.xlsx")
    assert read_table(tmp_path / "m.xlsx", "path", ["patient", "mm_per_px"]) == [
        {"path": "a.png", "patient": "007", "mm_per_px": "0.06", "visit": "2026-03-01"}
    ]


def test_an_unquoted_decimal_comma_is_not_misread(tmp_path):
    (path := tmp_path / "m.csv").write_text("path,mm_per_px\na.png,0,06\n")
    with pytest.raises(InputError, match="row 2 has more cells"):
        read_table(path, "path")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    values = ["=1+1", "@SUM(A1)", "-2+3", "-2.5", "'=kept"]
    write_table(path := tmp_path / "t.csv", ["id"], [{"id": value} for value in values])
    assert [row["id"] for row in table(path)] == ["'=1+1", "'@SUM(A1)", "'-2+3", "-2.5", "''=kept"]
    assert [row["id"] for row in read_table(path, "id")] == values


def test_valid_utf_8_is_never_taken_for_another_encoding(tmp_path):
    rows = [f"exports/2024/carotid_study_site_{n:03d}/visit_1/left/IM{n:05d}.dcm,\u738b\u4f1f{n}" for n in range(40)]
    (tmp_path / "m.csv").write_text("\n".join(["path,patient", *rows]), encoding="utf-8")
    assert read_table(tmp_path / "m.csv", "path")[0]["patient"] == "\u738b\u4f1f0"
