"""Lightning's checkpoints in a fold's folder: written whole, and good for resuming wherever the folder lies."""

from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.plugins.io import TorchCheckpointIO

from cimtnet.io.atomic import atomic_path
from cimtnet.runs.run import BEST


class FoldCheckpoints(TorchCheckpointIO):
    """`best` is the callback that keeps `best.ckpt`, where there is a validation list."""

    def __init__(self, best: ModelCheckpoint | None) -> None:
        self.best = best

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        # Lightning goes through the temporary folder, and from another file system that is a copy.
        with atomic_path(Path(path)) as partial:
            super().save_checkpoint(checkpoint, partial)

    def load_checkpoint(self, *arguments: Any, **named: Any) -> dict[str, Any]:
        checkpoint = super().load_checkpoint(*arguments, **named)
        states = checkpoint.get("callbacks", {})
        if self.best and (score := states.get(self.best.state_key, {}).get("best_model_score")) is not None:
            # In a folder that has moved, Lightning would forget the best score, and a worse epoch would replace it.
            path = str(Path(str(self.best.dirpath), BEST))
            states[self.best.state_key] = {
                "best_model_score": score,
                "kth_value": score,
                "best_k_models": {path: score},
            }
            states[self.best.state_key] |= {"best_model_path": path, "kth_best_model_path": path}
        return checkpoint


class KeepFinalWeights(Callback):
    """Makes the weights at the end of the training the fold's model."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.save_checkpoint(self.folder / BEST, weights_only=True)
