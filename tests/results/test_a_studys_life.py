"""Random steps from all of a study's life. After each, nobody's work is lost or ignored unannounced."""

import os
import shutil
import signal
import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from PIL import Image

from cimtnet.io.profiles import write_wall
from cimtnet.results.record import Record
from tests.support import (
    cimtnet,
    files_in,
    measure,
    move_contour,
    reviewing,
    rows_by_id,
    small_phantom,
    table,
    write_manifest,
)

TABLES = ("measurements.csv", "participants.csv", "loops.csv", "repeatability.csv", "recheck.csv")
TRUE_PX = 8
some = st.integers(0, 59)


@dataclass
class Exam:
    """A scan, and what people have done with it."""

    number: int
    name: str
    patient: str
    frames: int
    suffix: str = ".tiff"
    mm_per_px: float = 0.1
    is_listed: bool = True
    is_rejected: bool = False
    accepted_under: tuple | None = None
    drawn_px: int | None = None
    scale_set: float | None = None
    label_px: int | None = None
    is_disputed: bool = False

    @property
    def phantom(self):
        return small_phantom(2 + self.number % 4)

    @property
    def has_work(self):
        return bool(self.is_rejected or self.accepted_under or self.drawn_px or self.scale_set or self.label_px)


class Study(RuleBasedStateMachine):
    @initialize()
    def begin(self):
        self.home = Path(tempfile.mkdtemp())
        self.scans, self.out = self.home / "scans", self.home / "out"
        self.exams, self.numbers, self.forgotten, self.own_files = [], count(), set(), {}
        self.model, self.protocol = ("default", "truth"), "mannheim"
        for frames in (1, 1, 3):
            self.new_exam(frames)
        self.predict()

    def teardown(self):
        if hasattr(self, "home"):
            shutil.rmtree(self.home)

    # What the steps share

    def new_exam(self, frames, name=None):
        number = next(self.numbers)
        exam = Exam(number, name or f"s{number}", f"patient-{number // 2}x", frames)
        self.exams.append(exam)
        self.save(exam)

    def file(self, exam):
        return self.scans / (exam.name + exam.suffix)

    def save(self, exam):
        pixels = exam.phantom.scan.pixels.copy()
        pixels[0, 0] = exam.number
        first, *others = [Image.fromarray(pixels)] * exam.frames
        self.file(exam).parent.mkdir(parents=True, exist_ok=True)
        first.save(self.file(exam), **({"save_all": True, "append_images": others} if others else {}))

    @property
    def listed(self):
        return [exam for exam in self.exams if exam.is_listed and exam.patient not in self.forgotten]

    def pick(self, index, among=None):
        exams = self.listed if among is None else among
        return exams[index % len(exams)]

    def id(self, exam):
        return f"{self.scans.name}/{exam.name}"

    def predict(self, *options, out=None):
        exams = [exam for exam in self.exams if exam.is_listed]
        rows = [f"{self.id(exam)}{exam.suffix},{exam.mm_per_px},{exam.patient},L" for exam in exams]
        manifest = write_manifest(self.home / "m.csv", "path,mm_per_px,patient,side", *rows)
        status, _ = measure(manifest, out or self.out, "workers=1", *options)
        assert status < 2
        return status

    def basis(self, exam):
        """What an acceptance is of."""
        return ("label", exam.label_px) if exam.label_px else self.model

    def review(self, reviewer, exam, step):
        name = self.id(exam)
        if step == "reject":
            reviewer.reject(name)
        elif step == "accept":
            reviewer.accept(name)
        else:
            reviewer.draw(name, exam.phantom.truth, step, frame=1)
            reviewer.accept(name)
        exam.is_rejected, exam.is_disputed = step == "reject", False
        exam.accepted_under = None if exam.is_rejected else self.basis(exam)
        exam.drawn_px = step if isinstance(step, int) else exam.drawn_px

    # The input changes

    @rule(frames=st.sampled_from([1, 1, 3]))
    def add_a_scan(self, frames):
        self.new_exam(frames)
        self.predict()

    @rule(index=some)
    def rename(self, index):
        exam = self.pick(index)
        old, exam.name = self.file(exam), f"renamed-{next(self.numbers)}"
        old.rename(self.file(exam))
        self.predict()

    @rule(first=some, second=some)
    def swap_names(self, first, second):
        a, b = self.pick(first), self.pick(second)
        for exam in (a, b):
            self.file(exam).unlink(missing_ok=True)
        a.name, b.name = b.name, a.name
        self.save(a)
        self.save(b)
        self.predict()

    @rule()
    def move_the_scans(self):
        self.scans = self.scans.rename(self.home / f"scans-{next(self.numbers)}")
        self.predict()

    @rule(index=some, suffix=st.sampled_from([".png", ".bmp"]))
    def save_again(self, index, suffix):
        exam = self.pick(index)
        self.file(exam).unlink()
        exam.suffix = suffix if exam.frames == 1 else ".tif"
        self.save(exam)
        with self.file(exam).open("ab") as file:
            file.write(bytes(next(self.numbers)))
        self.predict()

    @rule(index=some)
    def replace_the_pixels(self, index):
        exam = self.pick(index)
        self.file(exam).unlink()
        name, exam.name, exam.is_listed = exam.name, f"old-{exam.number}", False
        self.save(exam)
        self.new_exam(exam.frames, name)
        if self.listed:
            assert self.predict() == 1 or not exam.has_work
        else:
            exam.is_listed = True
            self.predict()

    @precondition(lambda self: len(self.listed) > 1)
    @rule(index=some)
    def drop_a_row(self, index):
        exam = self.pick(index)
        exam.is_listed = False
        assert self.predict("overwrite=true") == 1 or not exam.has_work

    @rule()
    def list_all_again(self):
        for exam in self.exams:
            exam.is_listed = True
        self.predict()

    @rule(index=some, mm_per_px=st.sampled_from([0.1, 0.1001, 0.104]))
    def change_a_scale_in_the_manifest(self, index, mm_per_px):
        self.pick(index).mm_per_px = mm_per_px
        self.predict()

    @rule(index=some, thicker_px=st.sampled_from([1, 2]))
    def import_a_label(self, index, thicker_px):
        exam = self.pick(index)
        if exam.frames == 1:
            labels = self.home / f"labels-{next(self.numbers)}"
            write_wall(labels, self.id(exam), exam.phantom.truth.shifted(0, thicker_px))
            exam.label_px = thicker_px
            self.predict(f"contours={labels}")
            shutil.rmtree(labels)

    # The settings change

    @rule(model=st.sampled_from([("default", "truth"), ("default", "cyprus"), ("anisotropic", None)]))
    def change_the_model(self, model):
        self.model = model
        self.predict(f"model={model[0]}", *([f"reader={model[1]}"] if model[1] else []), "overwrite=true")

    @rule(protocol=st.sampled_from(["mannheim", "ase", "whole"]))
    def change_the_protocol(self, protocol):
        self.protocol = protocol
        assert cimtnet("tables", f"results={self.out}", f"protocol={protocol}") < 2

    # People work

    @rule(index=some, step=st.sampled_from(["accept", "reject", 3, 4]))
    def review_a_scan(self, index, step):
        with reviewing(self.out) as ann:
            self.review(ann, self.pick(index), step)

    @rule(index=some, mm_per_px=st.sampled_from([None, 0.097, 0.103]))
    def set_a_scale(self, index, mm_per_px):
        exam = self.pick(index)
        with reviewing(self.out) as ann:
            ann.set_scale(self.id(exam), mm_per_px)
        exam.scale_set = mm_per_px

    @rule(anns=some, bobs=some, step=st.sampled_from(["accept", 5]))
    def work_in_two_copies_and_merge(self, anns, bobs, step):
        copy = shutil.copytree(self.out, self.home / f"copy-{next(self.numbers)}", ignore=shutil.ignore_patterns(".*"))
        rejected, other = self.pick(anns), self.pick(bobs)
        with reviewing(self.out) as ann:
            self.review(ann, rejected, "reject")
        with reviewing(copy, "Bob") as bob:
            self.review(bob, other, step)
        merged = self.home / f"merged-{next(self.numbers)}"
        status = cimtnet("merge", f"results=[{self.out},{copy}]", f"out={merged}")
        self.out, self.own_files = merged, {}
        if other is rejected:
            other.is_disputed, other.drawn_px = True, None
            assert status == 1

    @precondition(lambda self: len({exam.patient for exam in self.listed}) > 1)
    @rule(index=some, merges_an_old_copy=st.booleans())
    def forget(self, index, merges_an_old_copy):
        patient = self.pick(index).patient
        copy = shutil.copytree(self.out, self.home / f"copy-{next(self.numbers)}")
        assert cimtnet("forget", f"results={self.out}", f"patient={patient}", "yes=true") == 0
        self.forgotten.add(patient)
        self.own_files = {name: content for name, content in self.own_files.items() if (self.out / name).exists()}
        if merges_an_old_copy:
            merged = self.home / f"merged-{next(self.numbers)}"
            assert cimtnet("merge", f"results=[{copy},{self.out}]", f"out={merged}") < 2
            self.out, self.own_files = merged, {}

    @rule(index=some)
    def edit_or_add_a_file(self, index):
        if contours := sorted(self.out.glob("contours/**/*-MA.txt")):
            move_contour(edited := self.pick(index, contours), 1)
            self.own_files[edited.relative_to(self.out)] = edited.read_bytes()
        (self.out / "notes.txt").write_text("mine")
        self.own_files[Path("notes.txt")] = b"mine"

    @rule(calls=st.integers(0, 6), at=st.sampled_from(["move", "commit"]), index=some)
    def be_killed_and_run_again(self, calls, at, index):
        self.pick(index).mm_per_px = 0.102
        self.new_exam(1)
        if child := os.fork():
            os.waitpid(child, 0)
            self.predict()
            return
        owner, name = (os, "replace") if at == "move" else (Record, "commit")
        function, left = getattr(owner, name), iter(range(calls))
        setattr(
            owner,
            name,
            lambda *a: function(*a) if next(left, None) is not None else os.kill(os.getpid(), signal.SIGKILL),
        )
        try:
            self.predict()
        finally:
            os._exit(0)

    # What always holds

    @invariant()
    def every_decision_applies_or_is_announced(self):
        frames = [row for row in table(self.out / "measurements.csv") if row["frame"] == "1"]
        assert [row["id"] for row in frames] == [self.id(exam) for exam in self.listed]
        loops = rows_by_id(self.out, "loops.csv") if (self.out / "loops.csv").exists() else {}
        rechecks = table(self.out / "recheck.csv") if (self.out / "recheck.csv").exists() else []
        for exam, frame in zip(self.listed, frames, strict=True):
            self.check(exam, frame, loops.get(frame["id"], frame), frame["id"] in {row["id"] for row in rechecks})
        unlisted = [e for e in self.exams if not e.is_listed and e.has_work and e.patient not in self.forgotten]
        announced = sum(row["why"].count("another image") + ("not in the tables" in row["why"]) for row in rechecks)
        assert announced >= len(unlisted)

    def check(self, exam, frame, scan, is_announced):
        mm_per_px = exam.scale_set or exam.mm_per_px
        assert float(frame["mm_per_px_y"]) == pytest.approx(mm_per_px)
        if exam.is_disputed:
            assert is_announced and "merged copies disagree" in scan["reason"]
            return
        assert scan["reason"].startswith("rejected by") == exam.is_rejected
        if exam.is_rejected:
            return
        assert frame["protocol"] == self.protocol
        if thicker_px := exam.drawn_px or exam.label_px:
            assert float(frame["cimt_mean_mm"]) == pytest.approx((TRUE_PX + thicker_px) * mm_per_px, abs=0.04)
        if exam.drawn_px:
            assert frame["review"] == "edited"
        if exam.accepted_under and not (exam.drawn_px and exam.frames == 1):
            holds = exam.accepted_under == self.basis(exam)
            assert (scan["review"] == "accepted") == holds
            assert holds or is_announced

    @invariant()
    def the_tables_equal_a_fresh_derivation(self):
        fresh = self.home / f"fresh-{next(self.numbers)}"
        fresh.mkdir()
        shutil.copy(self.out / "record.sqlite", fresh)
        assert cimtnet("tables", f"results={fresh}") < 2
        for name in TABLES:
            assert (self.out / name).exists() == (fresh / name).exists()
            assert not (fresh / name).exists() or table(self.out / name) == table(fresh / name)
        shutil.rmtree(fresh)

    @invariant()
    def nothing_is_left_of_the_forgotten_and_peoples_files_are_as_they_left_them(self):
        if self.forgotten:
            everything = b"".join(content for name, content in files_in(self.out).items() if "models" not in name)
            assert not [patient for patient in self.forgotten if patient.encode() in everything]
        assert {name: (self.out / name).read_bytes() for name in self.own_files} == self.own_files


TestStudy = Study.TestCase
TestStudy.settings = settings(
    max_examples=int(os.environ.get("CIMTNET_STUDIES", "5")),
    stateful_step_count=18,
    suppress_health_check=list(HealthCheck),
)
