import torch

from tests.support import train


def weights_before_and_after(run, *options):
    """Of one step that changes nothing. The vessel map has no time to learn, so the fold then finds no wall."""
    brief = "model.phantoms.pretrain_steps=1", "model.phantoms.pretrain_count=2", "model.optimiser.lr=1e-12"
    train("data", "new", f"init={run}", "data.split=all", *brief, *options)
    return [torch.load(f"{folder}/fold_0/best.ckpt")["state_dict"] for folder in (run, "new")]
