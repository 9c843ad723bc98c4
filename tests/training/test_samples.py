import pickle
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
import torch

from cimtnet import Scan, Spacing, Wall
from cimtnet.io.conf import CONF_DIR
from cimtnet.lightning import Example, WallModule, load_fold, model_config
from cimtnet.models.mask.loss import BcePlusDice, on_known_columns
from cimtnet.training.augment import Augmenter
from cimtnet.training.batches import Batches
from cimtnet.training.composing import ConfigSource, plain_config
from cimtnet.training.phantom_pool import PhantomPool
from cimtnet.training.settings import Augmentation, Model

SMALL = {
    "dilated_unet": {"widths": [4] * 5, "bottleneck": 4},
    "dense_unet": {"encoder": "resnet10t", "pretrained": False},
    "mask": {"pretrained": False},
}


@pytest.fixture(scope="module")
def cases(phantoms):
    return load_fold(phantoms).train


@pytest.mark.parametrize("seed", range(6))
def test_contours_follow_the_pixels_to_a_tenth_of_a_pixel(seed):
    x = np.arange(100.0, 300)
    line = 150.3 + 0.1 * (np.arange(400) - 200)
    pixels = (255 * np.exp(-0.5 * ((np.arange(300)[:, None] - line) / 2) ** 2)).round().astype(np.uint8)
    wall = Wall.from_depths(x, line[100:300], line[100:300] + 10, np.ones(200))
    moves = {"rotation_deg": 12, "shear_deg": 5, "shift_mm": 2, "stretch_share": 1, "depth_stretch": (0.7, 1.7)}
    augment = Augmenter(Augmentation(**moves, photometric=None))
    moved = augment(Example(Scan(pixels, Spacing(0.08, 0.05)), wall, False), np.random.default_rng(seed))
    columns = moved.scan.pixels[:, 170:230].astype(float)
    assert moved.labels(np.arange(170.0, 230)).li == pytest.approx(np.arange(300) @ columns / columns.sum(0), abs=0.1)


def test_untraced_columns_are_not_taught(cases):
    example = Example.traced(cases[0].scan(), cases[0].reference)
    x = example.wall.li.x
    assert example.labels(np.array([x[0] - 5, x.mean(), x[-1] + 5])).known.tolist() == [0, 1, 0]

    class Identity:
        logits = staticmethod(lambda image: image)

    image = torch.zeros(1, 1, 4, 2, requires_grad=True)
    batch = {"image": image, "mask": torch.zeros(1, 1, 4, 2), "known": torch.tensor([[[[1.0, 0]]]])}
    on_known_columns(Identity, batch, BcePlusDice()).backward()
    assert image.grad[..., 0].all()
    assert not image.grad[..., 1].any()


def test_a_batch_depends_on_its_step_alone(cases):
    model = Model.read(model_config("ribbon", "model.phantoms.count=3"))
    first, second = (Batches(model, cases, 4, 10, (0, 0, 0)) for _ in range(2))
    other, wanted = first[0]["trace"]["image"], first[7]["trace"]["image"]
    assert torch.equal(second[7]["trace"]["image"], wanted)
    assert not torch.equal(other, wanted)


@pytest.mark.parametrize("experiment", sorted(path.stem for path in (CONF_DIR / "experiment").iterdir()))
def test_every_experiment_lowers_its_loss(cases, experiment):
    torch.manual_seed(0)
    model = plain_config(ConfigSource().compose([f"experiment={experiment}", "model.phantoms=null"]))["model"]
    model["network"] |= SMALL.get(model["name"], {})
    module = WallModule(model)
    batches = Batches(module.settings, cases, 2, 1, (0, 0, 0))[0]
    optimiser, losses = torch.optim.Adam(module.parameters(), 1e-4), []
    for _ in range(2):
        torch.manual_seed(0)
        optimiser.zero_grad()
        losses.append(torch.stack(list(module.losses(batches).values())))
        losses[-1].sum().backward()
        optimiser.step()
    taught = losses[0] != 0  # tracings without a near wall do not teach that stage
    assert taught.any() and (losses[1] < losses[0])[taught].all()


def test_spawned_workers_share_the_phantoms_pixels():
    pool = PhantomPool(0, 4)
    sent = ForkingPickler.dumps(pool)
    drawn, received = (p.draw(np.random.default_rng(0)).scan for p in (pool, pickle.loads(sent)))
    assert len(sent) < drawn.pixels.size
    assert received.digest() == drawn.digest()
