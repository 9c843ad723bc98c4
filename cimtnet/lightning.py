"""The parts of a training, for use under a `Trainer` of your own."""

from cimtnet.models.example import Example
from cimtnet.models.stage import Stage
from cimtnet.training.api import load_fold, model_config
from cimtnet.training.datamodule import ScanDataModule
from cimtnet.training.evaluation import ScanEvaluation
from cimtnet.training.module import WallModule

__all__ = ["Example", "ScanDataModule", "ScanEvaluation", "Stage", "WallModule", "load_fold", "model_config"]
