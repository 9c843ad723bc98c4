"""Choosing the device, the precision and the threads."""

from dataclasses import dataclass

import torch

from cimtnet.core.errors import InputError
from cimtnet.io.processes import cores

_PRECISIONS = ("auto", "32-true", "bf16-mixed", "16-mixed")
_MAX_WORKERS = 8


@dataclass(frozen=True)
class Hardware:
    """`threads` and `workers` are for each process. `gpu` is the first GPU to use."""

    accelerator: str
    devices: int
    precision: str
    threads: int
    workers: int
    gpu: int = 0


def choose_hardware(
    *, accelerator: str, devices: int, precision: str, workers: int | None, light: bool, jobs: int = 1
) -> Hardware:
    """`jobs` trainings share this machine. A `light` model steps about as fast as its samples are cut."""
    if accelerator not in ("auto", "cpu", "cuda"):
        raise InputError(f"there is no accelerator {accelerator!r}; choose from auto, cpu, cuda")
    if precision not in _PRECISIONS:
        raise InputError(f"there is no precision {precision!r}; choose from {', '.join(_PRECISIONS)}")
    if not isinstance(devices, int) or devices < 1:
        raise InputError(f"trainer.devices is {devices!r}; give the number of processes or GPUs")
    if accelerator == "auto":
        accelerator = "cuda" if torch.cuda.is_available() else "cpu"
    on_gpu = accelerator == "cuda"
    if on_gpu and devices > torch.cuda.device_count():
        raise InputError(
            f"{devices} GPUs were asked for and torch finds {torch.cuda.device_count()}; "
            "lower trainer.devices or use trainer=cpu"
        )
    if precision == "16-mixed" and not on_gpu:
        raise InputError("16-mixed precision needs a GPU; use auto, bf16-mixed or 32-true")
    if precision == "auto" and on_gpu:
        precision = "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    elif precision == "auto":
        precision = "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"
    share = max(cores() // (jobs * devices), 1)
    if workers is None:
        workers = min(share - 1 if on_gpu else share // 2 if light else share // 6, _MAX_WORKERS)
    return Hardware(accelerator, devices, precision, max(share - workers, 1), workers)
