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
