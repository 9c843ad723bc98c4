"""The manual: its commands work as written, and its links lead somewhere."""

import re
import shlex
from importlib import import_module
from pathlib import Path
from statistics import fmean
from urllib.parse import unquote

import numpy as np
import pytest

from cimtnet.cli.options import read_options
from cimtnet.training.composing import ConfigSource, plain_config
from cimtnet.training.overrides import as_override
from cimtnet.training.settings import Settings
from tests.support import PIXELS, cimtnet, dicom, picture, save, table

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
INSTALLING = ("python3 -m venv .venv", ". .venv/bin/activate", "pip install .")
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")


def commands_of(page):
    blocks = CODE_BLOCK.findall(page.read_text(encoding="utf-8"))
    lines = (line for language, code in blocks if language == "sh" for line in code.replace("\\\n", "").splitlines())
    return [shlex.split(line, comments=True) for line in lines if line and line not in INSTALLING]


def commands_named(*commands):
    return [
        words[1:] for page in PAGES for words in commands_of(page) if words[0] == "cimtnet" and words[1] in commands
    ]


def test_the_study_page_leads_to_a_participant_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    at_review = None
    for program, command, *options in commands_of(ROOT / "docs" / "study.md"):
        assert program == "cimtnet"
        if command == "review":  # it would wait for a person
            results = Path(dict(option.split("=") for option in options)["results"])
            at_review = table(results / "participants.csv")
        else:
            assert cimtnet(command, *options) == 0, (command, options)

    assert [row["patient"] for row in at_review] == ["phantom_0000", "phantom_0001", "phantom_0002"]
    crowded, with_plaque, faint = at_review
    sides_mm = [float(with_plaque["left_mean_mm"]), float(with_plaque["right_mean_mm"])]
    assert sides_mm == pytest.approx([0.7, 0.8], abs=0.08)
    assert float(with_plaque["cimt_mean_mm"]) == pytest.approx(fmean(sides_mm), abs=1e-3)
    assert (with_plaque["scans_used"], with_plaque["note"], with_plaque["protocol"]) == ("2", "", "mannheim")
    assert [row["plaque"] for row in at_review] == ["present", "present", "not assessable"]
    assert "may have plaque" in faint["note"]
    assert (crowded["cimt_mean_mm"], crowded["scans_left_out"]) == (crowded["left_mean_mm"], "1")
    assert "under 10 mm" in crowded["note"]

    after = [(row["protocol"], row["scans_used"]) for row in table(results / "participants.csv")]
    assert after == [("ase", "2"), ("ase", "2"), ("ase", "1")]
    sources = [row["calibration"] for row in table(Path("practice/results-by-ruler/measurements.csv"))]
    assert sources.count("ruler") > len(sources) / 2


@pytest.mark.parametrize("page", ["measuring.md", "endpoints.md", "report.md"])
def test_a_pages_commands_run_in_order(page, tmp_path, monkeypatch):
    """On the files that its examples name. Those that need a person's review are left out."""
    monkeypatch.chdir(tmp_path)
    screen = np.pad(PIXELS, ((0, 0), (0, 40)))
    screen[(20 + np.arange(0, len(screen) - 22, 5 / 0.06)).round().astype(int), -20:-12] = 230
    picture(Path("scans/a.png"), screen)
    save(dicom(PIXELS), Path("scan.dcm"))
    Path("manifest.csv").write_text("path,mm_per_px,patient\nscans/a.png,0.06,P001\n")
    commands = [words[1:] for words in commands_of(ROOT / "docs" / page) if "data.reference=Ada" not in words]
    for command, *options in commands:
        # Of many phantoms, one may be refused.
        assert cimtnet(command, *options) <= ("input=data/phantoms" in options), (command, options)
    outs = {option.removeprefix("out=") for words in commands for option in words if option.startswith("out=")}
    assert outs and all(any(Path(out).iterdir()) for out in outs)


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    picture(Path("scans/a.png"))
    save(dicom(PIXELS), Path("scan.dcm"))
    text = (ROOT / "docs" / "measuring.md").read_text(encoding="utf-8")
    (code,) = (code for language, code in CODE_BLOCK.findall(text) if language == "python")
    exec(code, {})
    of_the_picture, plaques, of_the_dicom_file, counts = capsys.readouterr().out.splitlines()
    assert float(of_the_picture.split()[0]) == float(of_the_dicom_file) == pytest.approx(0.8, abs=0.06)
    assert (plaques, counts) == ("[]", "1 0 0")


def test_every_training_in_the_manual_composes():
    """Running them would take days."""
    trainings = commands_named("train")
    assert len(trainings) > 10
    for _, *options in trainings:
        overrides = [as_override(option, "-m" in options) for option in options if option != "-m"]
        assert Settings.read(plain_config(ConfigSource().compose(overrides))).data.root, options


def test_every_other_command_in_the_manual_has_valid_options():
    commands = commands_named("predict", "review", "report", "export", "tables", "merge", "forget")
    assert len(commands) > 20
    for command, *options in commands:
        read = read_options(command, options, import_module(f"cimtnet.cli.{command}")._OPTIONS)
        assert all(read[option.partition("=")[0]] is not None for option in options)


def test_every_relative_link_leads_to_a_file():
    links = [
        (page.relative_to(ROOT), unquote(target))
        for page in PAGES
        for target in RELATIVE_LINK.findall(CODE_BLOCK.sub("", page.read_text(encoding="utf-8")))
    ]
    assert links
    assert [f"{page}: {target}" for page, target in links if not (ROOT / page.parent / target).exists()] == []
