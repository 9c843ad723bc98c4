"""Train under a Trainer of your own: python own_trainer.py DATA_SET [SETTING ...]"""

import sys

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint

from cimtnet.lightning import ScanDataModule, ScanEvaluation, WallModule, load_fold, model_config

if __name__ == "__main__":
    root, *settings = sys.argv[1:]
    model = model_config("ribbon", "model.optimiser.lr=5e-3", *settings)
    module = WallModule(model)  # or WallModule(model_config("mask"), network=Net())
    data = ScanDataModule(model, load_fold(root, fold=0), batch_size=8, steps_per_epoch=20)

    best = ModelCheckpoint(monitor="val/cimt_error_um")
    callbacks = [ScanEvaluation(), best, EarlyStopping("val/cimt_error_um", patience=2)]
    trainer = Trainer(max_epochs=3, callbacks=callbacks, log_every_n_steps=1)
    trainer.fit(module, data)

    module = WallModule.load_from_checkpoint(best.best_model_path)
    trainer.test(module, data)
