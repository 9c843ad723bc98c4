"""The manual: its first page works as written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path
from statistics import fmean
from urllib.parse import unquote

import pytest

from tests.support import cimtnet, table

ROOT = Path(__file__).parents[1]
INSTALLING = ("python3 -m venv .venv", ". .venv/bin/activate", "pip install .")
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")


def commands_of(page):
    blocks = CODE_BLOCK.findall(page.read_text(encoding="utf-8"))
    lines = (line for language, code in blocks if language == "sh" for line in code.splitlines())
    return [shlex.split(line, comments=True) for line in lines if line not in INSTALLING]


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
    faint, crowded, with_plaque = at_review
    sides_mm = [float(with_plaque["left_mean_mm"]), float(with_plaque["right_mean_mm"])]
    assert sides_mm == pytest.approx([0.7, 0.8], abs=0.08)
    assert float(with_plaque["cimt_mean_mm"]) == pytest.approx(fmean(sides_mm), abs=1e-3)
    assert (with_plaque["scans_used"], with_plaque["note"], with_plaque["protocol"]) == ("2", "", "mannheim")
    assert [bool(row["plaque_max_mm"]) for row in at_review] == [False, True, True]
    assert "may have plaque" in faint["note"]
    assert (crowded["cimt_mean_mm"], crowded["scans_left_out"]) == (crowded["left_mean_mm"], "1")
    assert "under 10 mm" in crowded["note"]

    after = [(row["protocol"], row["scans_used"]) for row in table(results / "participants.csv")]
    assert after == [("ase", "1"), ("ase", "2"), ("ase", "2")]
    sources = [row["calibration"] for row in table(Path("practice/results-by-ruler/measurements.csv"))]
    assert sources.count("ruler") > len(sources) / 2


def test_every_relative_link_leads_to_a_file():
    links = [
        (page.relative_to(ROOT), unquote(target))
        for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
        for target in RELATIVE_LINK.findall(CODE_BLOCK.sub("", page.read_text(encoding="utf-8")))
    ]
    assert links
    assert [f"{page}: {target}" for page, target in links if not (ROOT / page.parent / target).exists()] == []
