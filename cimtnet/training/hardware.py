"""Choosing the device, the precision and the threads, and who starts the processes."""

import logging
import os
import re
from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment

from cimtnet.core.errors import InputError
from cimtnet.networks.torch_runner import why_no_gpu
from cimtnet.processes import cores
from cimtnet.training.settings import Trainer

_PRECISIONS = ("auto", "32-true", "bf16-mixed", "16-mixed")
_MAX_WORKERS = 8
_CORES_A_WORKER = {"light": 2, "heavy": 6}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    """`devices` is a number of processes or a list of GPUs, on each node. `threads` and `workers` are a process's."""

    accelerator: str
    devices: int | list[int]
    nodes: int
    strategy: str
    precision: str
    threads: int
    workers: int

    @property
    def processes(self) -> int:
        return self.nodes * _count(self.devices)

    @property
    def ranks_run_the_command(self) -> bool:
        """Whether each process runs the whole command, rather than being spawned for one fit."""
        return self.processes > 1 and not re.search("spawn|fork|notebook", self.strategy)

    def trainer_arguments(self) -> dict[str, Any]:
        environment: Any = LightningEnvironment()  # or one Slurm task could not start processes of its own
        if _several_slurm_tasks():
            environment = SLURMEnvironment(auto_requeue=False)  # the same command resumes anyway
        elif TorchElasticEnvironment.detect():
            environment = TorchElasticEnvironment()
        chosen = {"accelerator": self.accelerator, "devices": self.devices, "num_nodes": self.nodes}
        return chosen | {"strategy": self.strategy, "precision": self.precision, "plugins": [environment]}

    def __str__(self) -> str:
        where = f"{self.accelerator}, {self.precision}, {self.threads} threads and {self.workers} loader workers"
        return where + (f" in each of {self.processes} processes" if self.processes > 1 else "")


def choose_hardware(trainer: Trainer, *, light: bool, jobs: int = 1) -> Hardware:
    """`jobs` trainings share this machine. A `light` model steps about as fast as its samples are cut."""
    given = trainer.arguments
    accelerator = _accelerator(given["accelerator"])
    on_gpu = accelerator == "cuda"
    devices, nodes = _devices(given["devices"], on_gpu), given["num_nodes"]
    if not isinstance(nodes, int) or nodes < 1:
        raise InputError(f"trainer.num_nodes is {nodes!r}; give a whole number above 0")
    strategy = _strategy(given["strategy"], _count(devices), nodes)
    # Slurm gives each task cores of its own.
    share = max(cores() // (jobs * (1 if _several_slurm_tasks() else _count(devices))), 1)
    workers = trainer.workers
    if workers is None:
        workers = min(share - 1 if on_gpu else share // _CORES_A_WORKER["light" if light else "heavy"], _MAX_WORKERS)
    precision = _precision(str(given["precision"]), on_gpu)
    return Hardware(accelerator, devices, nodes, strategy, precision, max(share - workers, 1), workers)


def started_from_outside() -> bool:
    """Whether `srun` or `torchrun` started this command several times over."""
    return _several_slurm_tasks() or TorchElasticEnvironment.detect()


def _several_slurm_tasks() -> bool:
    return SLURMEnvironment.detect() and int(os.environ["SLURM_NTASKS"]) > 1 and "SLURM_PROCID" in os.environ


def _count(devices: int | list[int]) -> int:
    return devices if isinstance(devices, int) else len(devices)


def _accelerator(name: str) -> str:
    if name not in ("auto", "cpu", "cuda", "gpu"):
        raise InputError(f"there is no accelerator {name!r}; choose from auto, cpu, cuda")
    if name == "cpu":
        return "cpu"
    if not (reason := why_no_gpu()):
        return "cuda"
    if name != "auto":
        raise InputError(f"{reason}; use trainer=cpu")
    if torch.cuda.is_available():
        log.warning("Using the CPU, as %s.", reason)
    return "cpu"


def _devices(devices: Any, on_gpu: bool) -> int | list[int]:
    if devices in ("auto", -1):
        return torch.cuda.device_count() if on_gpu else 1
    if not ((isinstance(devices, int) and devices > 0) or (isinstance(devices, list) and on_gpu)):
        raise InputError(f"trainer.devices is {devices!r}; give the number of processes, or a list of GPUs")
    if on_gpu and _count(devices) > torch.cuda.device_count():
        found = torch.cuda.device_count()
        raise InputError(f"trainer.devices is {devices} and torch finds {found} GPUs; lower it or use trainer=cpu")
    return devices


def _strategy(name: Any, devices: int, nodes: int) -> str:
    if name != "auto" and not str(name).startswith("ddp"):
        raise InputError(f"trainer.strategy is {name!r}; choose auto, or one of Lightning's names that start with ddp")
    if nodes > 1 and not (started_from_outside() or "NODE_RANK" in os.environ):
        raise InputError(f"trainer.num_nodes is {nodes}, but no other node is in sight; start it with srun or torchrun")
    if name != "auto" or devices * nodes == 1:
        return name
    # Spawned processes serve one fit, so they also work in a sweep and in a notebook.
    return "ddp" if nodes > 1 or started_from_outside() else "ddp_spawn"


def _precision(name: str, on_gpu: bool) -> str:
    name = {"32": "32-true", "16": "16-mixed", "bf16": "bf16-mixed"}.get(name, name)
    if name not in _PRECISIONS:
        raise InputError(f"there is no precision {name!r}; choose from {', '.join(_PRECISIONS)}")
    if name == "16-mixed" and not on_gpu:
        raise InputError("16-mixed precision needs a GPU; use auto, bf16-mixed or 32-true")
    if name != "auto":
        return name
    if on_gpu:
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    return "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"
