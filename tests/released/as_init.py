import torch

from tests.support import train


def weights_before_and_after(run, *options):
    """Of one step that changes nothing. The vessel map has no time to learn, so the fold then finds no wall."""
    brief = "model.phantoms.pretrain_steps=1", "model.phantoms.pretrain_count=2", "model.optimiser.lr=1e-12"
    train("data", "new", f"init={run}", "data.split=all", *brief, *options)
    checkpoints = [torch.load(f"{folder}/fold_0/best.ckpt") for folder in (run, "new")]
    states = [checkpoint.get("state_dict", checkpoint) for checkpoint in checkpoints]
    return [{name.removeprefix("networks."): value for name, value in state.items()} for state in states]
