import base64
import os
import re
import shutil
import subprocess

import pytest

from benchmarks import standin
from cimtnet.evaluation.summary import penalised_error_um
from tests.support import cimtnet, measure, move_contour, table
from tests.training.wandb_files import read_offline_runs

AWKWARD = "=a_b & <i>$x$ 100%"


@pytest.fixture(scope="module")
def report(cubs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    assert cimtnet("predict", f"input={cubs}", f"out={folder / AWKWARD}", "overlays=false") < 2
    options = ("where.dataset=technical", "published=true", "wandb=offline", f"results={folder / AWKWARD}")
    assert cimtnet("report", f"data.root={cubs}", f"out={folder / 'report'}", *options) == 0
    return folder / "report"


def by_method(report, name):
    return {row["method"]: row for row in table(report / "tables" / f"{name}.csv")}


@pytest.mark.parametrize(("source", "planted_um"), standin.PLANTED_UM.items())
def test_planted_errors_come_out_at_their_size(report, source, planted_um):
    assert float(by_method(report, "overall")[source]["bias_um"]) == pytest.approx(planted_um, abs=3)
    variants = by_method(report, "cimt_variants")[source]
    assert float(variants["polyline_interpolated_own_support"]) == pytest.approx(abs(planted_um), abs=3)
    point_wise = by_method(report, "point_wise")[source]
    assert float(point_wise["li_bias_um"]) == pytest.approx(0, abs=3)
    assert float(point_wise["ma_bias_um"]) == pytest.approx(planted_um, rel=0.1, abs=3)


def test_failures_are_counted_and_cost_rank(report):
    ranking = by_method(report, "ranking")
    assert (ranking[standin.FAILING_SOURCE]["images"], ranking[standin.FAILING_SOURCE]["unprocessed"]) == (
        "20",
        "5",
    )
    order = list(ranking)
    assert order[0] == "Computerized-CREATIS"
    assert order.index(standin.FAILING_SOURCE) > order.index("Computerized-TUM_DE")


def test_the_reference_itself_is_scored_against_simulated_truth(report):
    row = by_method(report, "truth")["Manual-A1"]
    assert (row["images"], float(row["bias_um"])) == ("4", pytest.approx(120, abs=3))
    assert (row["wilcoxon_p_of_no_bias"], row["data"]) == ("too few", "partly simulated")


def test_names_stay_text(report):
    assert f"'{AWKWARD}" in by_method(report, "overall")
    assert r"=a\_b \& \textless{}i\textgreater{}\$x\$ 100\%" in (report / "tables" / "overall.tex").read_text()


def test_every_figure_is_a_file_and_the_ranking_is_in_wandb(report):
    assert {"regression", "bland_altman", "group_center"} <= {path.stem for path in report.glob("figures/*.pdf")}
    assert read_offline_runs(report)[0]["job_type"] == "report"


def test_the_page_loads_in_a_browser(report, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", f"--user-data-dir={tmp_path}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    alone = shutil.copy(report / "index.html", tmp_path / "page.html")
    page = subprocess.check_output([browser, *flags, "--dump-dom", alone.as_uri()], text=True, timeout=120)
    assert page.index('id="ranking"') < page.index("<img") < page.index('id="worst"')
    assert page.count("<img") == page.count('<img src="data:') > 30
    assert "Simulated data: 4 of the 20" in page
    assert "CREATIS (dilated_unet), published" in page
    assert "<i>" not in page


def test_results_of_other_images_with_the_same_ids_are_refused(run, tmp_path, capsys):
    cimtnet("simulate", "n=2", "seed=1", f"out={tmp_path / 'd'}")
    assert (
        cimtnet("report", f"data.root={tmp_path / 'd'}", f"results={run}/results/ribbon", f"out={tmp_path / 'r'}") == 2
    )
    assert "is not the image" in capsys.readouterr().err


def test_the_first_screen_says_who_leads_and_files_come_from_the_page_alone(report):
    page = (report / "index.html").read_text()
    assert re.search(r'id="verdict">Computerized-CREATIS ranks first.* µm ahead of .*is real', page)
    held = re.search(r'download="ranking.csv" href="data:text/csv;base64,([^"]*)"', page)[1]
    assert base64.b64decode(held) == (report / "tables" / "ranking.csv").read_bytes()
    for row in by_method(report, "ranking").values():
        assert sum(int(row[name]) for name in ("found", "not_found", "unprocessed")) == int(row["images"])


def test_the_latex_compiles(report, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    tables = "".join(path.read_text() for path in report.glob("tables/*.tex"))
    document = rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document.replace(r"\begin{document}", "\\begin{document}\n"))
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-600:]


def test_failures_stand_apart_and_private_columns_stay_out(own_phantoms, tmp_path):
    profiles = own_phantoms / "LIMA-Profiles"
    theirs = shutil.copytree(profiles / "GT-Phantom", profiles / "Computerized-X")
    (theirs / "phantom_0000-LI.txt").write_text("5 5")
    move_contour(theirs / "phantom_0001-LI.txt", -40)
    move_contour(theirs / "phantom_0002-MA.txt", 10)
    (own_phantoms / "cases.csv").write_text("id,dob\nphantom_0000,1950-01-01")
    assert cimtnet("report", f"data.root={own_phantoms}", "data.reference=GT-Phantom", f"out={tmp_path / 'r'}") == 0
    (row,) = by_method(tmp_path / "r", "agreement").values()
    assert [row[name] for name in ("found", "not_found", "unprocessed")] == ["13", "1", "1"]
    assert float(row["limits_of_agreement_um_high"]) < 500
    page = (tmp_path / "r" / "index.html").read_text()
    assert re.search(r"phantom_0002: bias \+[67]", page)
    assert "There is one centre" in page
    assert "1950" not in (tmp_path / "r" / "tables" / "images.csv").read_text()


def test_a_run_with_missing_folds_is_compared_on_the_shared_images(run, phantoms, tmp_path):
    partial = shutil.copytree(run, tmp_path / "run")
    for fold in (2, 3, 4):
        shutil.rmtree(partial / f"fold_{fold}")
    measure(phantoms, tmp_path / "two", f"model={partial}")
    results = f"results=[{tmp_path / 'two'},{shutil.copytree(run / 'results' / 'dual_dp', tmp_path / 'dp')}]"
    assert cimtnet("report", f"data.root={phantoms}", results, f"out={tmp_path / 'r'}") == 0
    assert {(r["images"], r["unprocessed"]) for r in by_method(tmp_path / "r", "ranking").values()} == {("6", "0")}
    assert "That leaves out 9" in (tmp_path / "r" / "index.html").read_text()


def test_tracing_less_does_not_pass_for_accuracy():
    errors = [penalised_error_um({"found": True, "abs_bias_um": 20, "coverage": c}) for c in (1, 0.5, 0.25)]
    assert errors == [20, 20, 260]
