from cimtnet.datasets.loader import find_recordings
from tests.support import cimtnet, measure, picture, table


def test_a_pattern_fills_the_manifest_and_names_what_it_misses(tmp_path, capsys):
    for name in ("P01/Visit1/cca_L.png", "P01/visit2/2026_cca_RCCA.PNG", "odd.png"):
        picture(tmp_path / "scans" / name)
    manifest = tmp_path / "m.csv"
    command = ("manifest", f"input={tmp_path / 'scans'}", "pattern={patient}/visit{visit}/*_{side}", f"out={manifest}")
    assert cimtnet(*command) == 1
    assert "odd.png" in capsys.readouterr().err
    assert [list(row.values())[1:4] for row in table(manifest)] == [["P01", "L", "1"], ["P01", "RCCA", "2"], [""] * 3]
    assert measure(manifest, tmp_path / "out", "mm_per_px=0.06")[0] == 0
    assert cimtnet(*command) == 2


def test_a_row_that_names_no_scan_leaves_the_other_ids_as_they_are(tmp_path):
    (manifest := tmp_path / "lists" / "m.csv").parent.mkdir()
    manifest.write_text("path,note\n../scans/a.png,\n../scans/left/b.png,\n,units\nTotal,2\n")
    assert [recording.id for recording in find_recordings(manifest)] == ["a", "left/b", "entry-3", "entry-4"]
