"""Clocks for the benchmarks, and the yardstick that their ratios are to."""

import subprocess
import sys
import threading
from contextlib import suppress
from statistics import median
from time import perf_counter

import psutil

_YARDSTICK = """
import statistics, timeit, torch, segmentation_models_pytorch as smp
torch.set_num_threads(2)
torch.set_grad_enabled(False)
model = smp.Unet("tu-densenet201", encoder_weights=None, in_channels=1, classes=2).eval()
image = torch.rand(1, 1, 352, 480)
print(statistics.median(timeit.repeat(lambda: model(image), number=1, repeat=9)[2:]))
"""


def yardstick():
    """Y: one eager fp32 pass of the paper's faster network on two threads, in seconds."""
    return float(subprocess.check_output([sys.executable, "-c", _YARDSTICK]))


def median_seconds(function, inputs):
    """Over the inputs, after one call to warm up."""
    function(inputs[0])
    times = []
    for item in inputs:
        start = perf_counter()
        function(item)
        times.append(perf_counter() - start)
    return median(times)


def command(*arguments):
    return [sys.executable, "-m", "cimtnet", *map(str, arguments)]


def run_command(*arguments):
    """Seconds, and the peak MB of the command and its workers together, shared pages counted once."""
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.15):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak.append(sum(member.memory_full_info().pss for member in family))

    start = perf_counter()
    with psutil.Popen(command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        threading.Thread(target=watch).start()
        errors = process.stderr.read().decode()
        process.wait()
    seconds = perf_counter() - start
    done.set()
    assert process.returncode in (0, 1) and "Traceback" not in errors, errors
    return seconds, max(peak) / 1e6
