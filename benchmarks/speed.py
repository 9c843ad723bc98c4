"""Times every method and command, as ratios to the yardstick Y of the same run. Needs an idle machine.

python -m benchmarks.speed [--runs DILATED_RUN DENSE_RUN] [--standin FOLDER] [--only PART ...]

The paper's networks need trained run folders to find a wall; without them they are left out of prediction.
"""

import argparse
import csv
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter, sleep

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import cimtnet
from benchmarks.accuracy import measured
from benchmarks.timing import command, median_seconds, run_command, yardstick
from cimtnet import Scan, Spacing
from cimtnet.methods.registry import BASELINES
from cimtnet.phantoms.loop import simulate_loop
from cimtnet.phantoms.loop_writer import write_dicom
from cimtnet.phantoms.phantom import simulate
from tests.editor.conftest import editor
from tests.support import dicom, save

SIZES = {(400, 300): 0.11, (768, 576): 0.06, (1920, 1080): 0.035}
MM_PER_PX = SIZES[768, 576]
# The milliseconds from a key to the first screen refresh that shows another scan's name.
AWAIT_THE_NEXT_SCAN = """() => {
    const name = document.querySelector("#name"), before = name.textContent;
    window.shown = new Promise((resolve) => addEventListener("keydown", (key) => {
        const look = () => name.textContent === before
            ? requestAnimationFrame(look) : resolve(performance.now() - key.timeStamp);
        requestAnimationFrame(look);
    }, { once: true, capture: true }));
}"""


def scans(size, count=20):
    """Phantoms, cut or padded to a screen of that size."""
    for seed in range(count):
        pixels = simulate([seed, 31], mm_per_px=SIZES[size], thickness_mm=0.8, morphology="straight").scan.pixels
        screen = np.zeros(size[::-1], np.uint8)
        shown = pixels[-size[1] :, : size[0]]
        screen[: shown.shape[0], : shown.shape[1]] = shown
        yield Scan(screen, Spacing(SIZES[size], SIZES[size]))


def write_files(folder, count, suffixes, broken_every=0):
    """Twenty scans in each format, linked over and over."""
    folder.mkdir()
    originals = []
    for index, scan in enumerate(scans((768, 576))):
        for suffix in suffixes:
            path = folder.parent / f"{folder.name}-{index}.{suffix}"
            save(dicom(scan.pixels), path) if suffix == "dcm" else Image.fromarray(scan.pixels).save(path)
            originals.append(path)
    for index in range(count):
        original = originals[index % len(originals)]
        path = folder / f"{index:05d}{original.suffix}"
        if broken_every and index % broken_every == index // broken_every % len(suffixes):
            path.write_bytes(original.read_bytes()[: index % 3000])
        else:
            path.hardlink_to(original)
    return folder


class Benchmark:
    def __init__(self, work, runs, standin):
        self.work, self.runs, self.standin = work, runs, standin
        self.y = yardstick()
        print(f"Y = {self.y:.3f} s")

    def show(self, name, seconds, megabytes=None):
        ratio = f"Y/{self.y / seconds:.1f}" if seconds < self.y else f"{seconds / self.y:.1f} Y"
        memory = f"{megabytes:7.0f} MB" if megabytes else ""
        print(f"{name:58}{1000 * seconds:10.1f} ms {ratio:>9}{memory}", flush=True)

    def predict(self, source, *options):
        out = tempfile.mkdtemp(dir=self.work)
        return run_command("predict", f"input={source}", f"out={out}", f"mm_per_px={MM_PER_PX}", *options)

    def python(self):
        """Array to measurement."""
        for size in SIZES:
            inputs = list(scans(size))
            for model in ("default", *BASELINES, *self.runs):
                method = cimtnet.load(model, **({"folds": [0]} if model in self.runs else {}))
                some = inputs[:3] if model in self.runs else inputs
                self.show(
                    f"Python, {method.name}, {size[0]}x{size[1]}", median_seconds(partial(measured, method), some)
                )
        foam, default = cimtnet.load("foam"), cimtnet.load("default")
        limited = [(scan, default.trace(scan).limits) for scan in scans((768, 576))]
        self.show("Python, foam given limits, 768x576", median_seconds(lambda pair: measured(foam, *pair), limited))

    def commands(self):
        """The whole process."""
        files = write_files(self.work / "many", 885, ["jpg"])
        few = write_files(self.work / "few", 40, ["jpg"])
        for model in ("default", *BASELINES, *self.runs):
            name, options = Path(model).name, [f"model={model}", *(["folds=0"] if model in self.runs else [])]
            self.show(f"Command, {name}, 1 file", *min(self.predict(files / "00000.jpg", *options) for _ in range(2)))
            folder, count = (few, 40) if model in self.runs else (files, 885)
            self.show(f"Command, {name}, {count} JPEG files", *self.predict(folder, *options, "overlays=false"))
        self.show("Command, default, 885 JPEG files, overlays", *self.predict(files))
        by_ruler = ("predict", f"input={files}", f"out={self.work / 'ruled'}", "ruler_mm=5", "overlays=false")
        self.show("Command, default, 885 JPEG files, scale from the ruler", *run_command(*by_ruler))
        for suffix in ("png", "tiff", "dcm"):
            folder = write_files(self.work / suffix, 885, [suffix])
            self.show(f"Command, default, 885 {suffix} files", *self.predict(folder, "overlays=false"))

    def batch(self):
        """Mixed formats with 1% broken, and `kill -9` halfway."""
        formats = ["png", "jpg", "tiff", "bmp", "dcm"]
        for count in (1000, 10_000):
            folder, whole = write_files(self.work / f"mixed{count}", count, formats, 100), self.work / f"whole{count}"
            options = ("predict", f"input={folder}", f"mm_per_px={MM_PER_PX}", "overlays=false")
            self.show(f"Command, default, {count} mixed files", *run_command(*options, f"out={whole}"))
        killed = self.work / "killed"
        with subprocess.Popen(command(*options, f"out={killed}")) as process:
            record = killed / "record.sqlite"
            while not record.exists() or record.stat().st_size < (whole / record.name).stat().st_size / 2:
                sleep(0.1)
            process.kill()
        self.show("  the second half, after kill -9", *run_command(*options, f"out={killed}"))
        first, second = ((out / "measurements.csv").read_text() for out in (whole, killed))
        print(f"  {first.count(chr(10)) - 1} rows, {first.count(',refused,')} refused, same table: {first == second}")

    def loops(self):
        """A short and a long loop through the command, with the default outputs."""
        for frames in (150, 900):
            write_dicom(path := self.work / f"loop{frames}.dcm", simulate_loop(7, frames=frames))
            seconds, memory = run_command("predict", f"input={path}", f"out={self.work / path.stem}")
            self.show(f"Command, default, a frame of a loop of {frames}", seconds / frames, memory)

    def editor(self):
        """In a browser, on a folder of 10,000 scans."""
        files, out = write_files(self.work / "reviewed", 10_000, ["tiff"]), self.work / "review"
        run_command("predict", f"input={files}", f"out={out}", f"mm_per_px={MM_PER_PX}", "overlays=false")
        self.show(
            "Command, tables for another protocol, 10,000 scans",
            *run_command("tables", f"results={out}", "protocol=ase"),
        )
        start = perf_counter()
        with editor(out, "reader=script") as (_, address), sync_playwright() as playwright:
            self.show("Editor, until it serves", perf_counter() - start)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            start = perf_counter()
            page.goto(address)
            page.wait_for_function("() => /^\\d{5}$/.test(document.querySelector('#name').textContent)")
            self.show("Editor, until the page shows the first scan", perf_counter() - start)
            waits_s = []
            for _ in range(40):
                sleep(0.3)
                page.evaluate(AWAIT_THE_NEXT_SCAN)
                page.keyboard.press("a")
                waits_s.append(page.evaluate("() => window.shown") / 1000)
            self.show("Editor, from accepting to the next scan, median", np.median(waits_s))
            self.show("  the longest of 40", max(waits_s))

    def published(self):
        """The full-size dilated UNet on the windows that a trained one chooses; weights do not change its time."""
        import torch

        from cimtnet.io.conf import read_conf
        from cimtnet.models.dilated_unet.method import DilatedUNet
        from cimtnet.networks.building import rebuild_networks
        from cimtnet.networks.export import export_onnx
        from cimtnet.networks.onnx_runner import OnnxNetwork
        from cimtnet.networks.torch_runner import TorchNetwork

        if not self.runs:
            return
        torch.set_num_threads(2)
        settings = read_conf("model/dilated_unet")["model"]
        full = rebuild_networks("dilated_unet", settings["network"]).eval()["wall"]
        export_onnx(full, np.zeros((1, 512, 128), np.float32), self.work / "full.onnx")
        forms = {
            "published": (TorchNetwork(full), 16),
            "default": (OnnxNetwork(self.work / "full.onnx", 2), settings["method"]["stride_px"]),
        }
        trained = {stage: OnnxNetwork(self.runs[0] / "fold_0" / f"{stage}.onnx", 2) for stage in ("far_wall", "wall")}
        scan = next(scans((768, 576)))
        for form, (network, stride) in forms.items():
            answers = {}

            def recorded(stage, windows, answers=answers):
                return answers.setdefault(stage, trained[stage](windows))

            def replayed(stage, windows, answers=answers, network=network):
                network(windows)
                return answers[stage]

            DilatedUNet({stage: partial(recorded, stage) for stage in trained}, stride_px=stride).measure(scan)
            network(answers["wall"][:1])
            start = perf_counter()
            DilatedUNet({stage: partial(replayed, stage) for stage in trained}, stride_px=stride).measure(scan)
            self.show(
                f"Full-size dilated_unet, {form}, {sum(map(len, answers.values()))} windows", perf_counter() - start
            )

    def training(self):
        """A sample of each model at full size, as trained by default and in fp32."""
        data = self.work / "phantoms"
        seconds, memory = run_command("simulate", "n=200", f"out={data}")
        self.show("Simulator, a phantom of 200", seconds / 200, memory)
        shutil.rmtree(data)
        run_command("simulate", "n=5", f"out={data}")
        small = {
            "ribbon": (16, 60, "model.phantoms.pretrain_steps=0", "model.phantoms.count=50"),
            "dilated_unet": (4, 2),
            "dense_unet": (4, 2, "model.network.pretrained=false"),
        }
        for name, (batch, steps, *options) in small.items():
            for precision in ("auto", "32-true"):
                out = self.work / f"{name}-{precision}"
                budget = ("trainer.max_epochs=2", f"trainer.steps_per_epoch={steps}", f"trainer.batch_size={batch}")
                where = (f"data.root={data}", "data.split=all", f"out={out}", "logger=csv")
                _, memory = run_command(
                    "train", f"experiment={name}", f"trainer.precision={precision}", *budget, *where, *options
                )
                *_, last = csv.DictReader((out / "fold_0" / "history.csv").read_text().splitlines())
                waited = float(last["train/data_wait_share"])
                self.show(
                    f"Training sample, {name}, {precision}, {waited:.0%} on data",
                    float(last["train/seconds"]) / batch / steps,
                    memory,
                )

    def study(self):
        """On the CUBS stand-in: the start of training, and the report at one and ten times its size."""
        if not self.standin:
            return
        for attempt_name in ("first", "second"):
            for path in self.standin.glob("**/[iI][mM]*/*.tiff") if attempt_name == "first" else ():
                path.touch()
            out = self.work / attempt_name
            options = (
                "experiment=dilated_unet_cpu",
                "fold=0",
                "trainer.steps_per_epoch=1",
                f"data.root={self.standin}",
            )
            self.show(f"Until the first training step, {attempt_name} time", *until_first_step(*options, f"out={out}"))
        (archive,) = {path.parent for path in self.standin.glob("**/LIMA-Profiles")}
        self.show(
            "Report, 500 images by 10 sources",
            *run_command("report", f"data.root={archive}", f"out={self.work / 'r1'}"),
        )
        tenfold = self.work / "tenfold"
        for path in archive.glob("**/tech_*"):
            (folder := tenfold / path.parent.relative_to(archive)).mkdir(parents=True, exist_ok=True)
            for copy in range(10):
                (folder / f"{copy}{path.name}").symlink_to(path.resolve())
        self.show(
            "Report, 5,000 images by 10 sources",
            *run_command("report", f"data.root={tenfold}", f"out={self.work / 'r2'}"),
        )


def until_first_step(*options):
    """Runs `cimtnet train` with a step that ends the process."""
    script = (
        "import os, resource, sys, cimtnet.training.module as m, cimtnet.cli.main as c\n"
        "m.WallModule.training_step = lambda *_: (print(resource.getrusage(0).ru_maxrss, flush=True), os._exit(0))\n"
        "c.main(['train', 'logger=csv', *sys.argv[1:]])"
    )
    start = perf_counter()
    kilobytes = subprocess.check_output([command()[0], "-c", script, *options]).split()[-1]
    return perf_counter() - start, int(kilobytes) / 1000


if __name__ == "__main__":
    parts = ["python", "commands", "batch", "loops", "editor", "published", "training", "study"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs=2, type=Path, default=[])
    parser.add_argument("--standin", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        benchmark = Benchmark(Path(work), arguments.runs, arguments.standin)
        for part in arguments.only:
            getattr(benchmark, part)()
