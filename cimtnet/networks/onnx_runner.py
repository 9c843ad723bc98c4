"""Exported networks on the CPU, without torch."""

import os
from pathlib import Path

import numpy as np

from cimtnet.core.errors import InputError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


class OnnxNetwork:
    """Safe to call from several threads; `threads` is how many each call uses."""

    def __init__(self, path: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads leave the cores alone
        # Scans differ in size, and a memory plan kept for each size would grow without end.
        options.enable_mem_pattern = False
        try:
            # From bytes, so that a stranger's file cannot point at other files on this machine.
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path}: cannot load this network ({error}); copy the run folder again") from error

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return np.concatenate([self._session.run(None, {"image": image[None]})[0] for image in images])
