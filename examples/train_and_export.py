"""Train one fold, export it, and measure with the export: python train_and_export.py DATA_SET [SETTING ...]"""

import sys

import cimtnet

if __name__ == "__main__":
    root, *settings = sys.argv[1:]
    run = cimtnet.train(*settings, config_dir="mine", experiment="mine", data={"root": root}, fold=0, out="runs/mine")
    print("Test scores:", run.metrics(0)["test"])

    # This folder needs neither torch nor mynet.py.
    model = cimtnet.export(run.folder, "model")
    print(cimtnet.predict(root, "results/mine", model))
