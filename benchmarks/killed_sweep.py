"""Two settings by five folds on two workers, killed three times at random, then finished by the same command.

python -m benchmarks.killed_sweep DATA_ROOT OUT [OVERRIDE ...]
"""

import os
import random
import signal
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import command
from tests.training.wandb_files import read_offline_runs

if __name__ == "__main__":
    root, out, *overrides = sys.argv[1:]
    sweep = command(
        *("train", "-m", "launcher=joblib", "model.optimiser.lr=1e-3,3e-3", "fold=0,1,2,3,4"),
        *(f"data.root={root}", f"out={out}", *overrides),
    )
    for _ in range(3):
        with subprocess.Popen(sweep, start_new_session=True, stdout=subprocess.DEVNULL) as process:
            try:
                process.wait(random.uniform(20, 45))
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
        finished = len(list(Path(out).glob("*/fold_*/metrics.json")))
        print(f"Killed with {finished} folds finished and {len(list(Path(out).glob('*/fold_*/last.ckpt')))} begun")
    subprocess.run(sweep, check=True, stdout=subprocess.DEVNULL)
    subprocess.run(command("rank", f"runs={out}"), check=True)
    folds = [run for run in read_offline_runs(Path(out)) if run["job_type"] == "fold"]
    print(f"{len(folds)} fold runs in wandb, {sum(run['exit_code'] == 0 for run in folds)} of them closed cleanly")
