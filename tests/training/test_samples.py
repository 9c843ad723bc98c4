import hydra
import numpy as np
import pytest
import torch
from omegaconf import OmegaConf

from cimtnet import Scan, Spacing, Wall
from cimtnet.cli.train_job import recipe_of
from cimtnet.datasets.checks import check_cases
from cimtnet.datasets.cubs import find_cases
from cimtnet.io.conf import CONF_DIR
from cimtnet.networks.weights import build_networks
from cimtnet.training.augment import Augmenter
from cimtnet.training.datamodule import Batches
from cimtnet.training.examples import Example
from cimtnet.training.settings import Augmentation
from cimtnet.training.stages.base import bce_plus_dice

SMALL = {"dilated_unet": {"widths": [4] * 5, "bottleneck": 4}, "dense_unet": {"encoder": "resnet10t"}}


def recipe(*overrides):
    with hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"):
        return recipe_of(OmegaConf.to_container(hydra.compose("train", list(overrides)), resolve=True))


@pytest.fixture(scope="module")
def cases(phantoms):
    return check_cases(find_cases([phantoms]), None)[0]


@pytest.mark.parametrize("seed", range(6))
def test_contours_follow_the_pixels_to_a_tenth_of_a_pixel(seed):
    x = np.arange(100.0, 300)
    line = 150.3 + 0.1 * (np.arange(400) - 200)
    pixels = (255 * np.exp(-0.5 * ((np.arange(300)[:, None] - line) / 2) ** 2)).round().astype(np.uint8)
    wall = Wall.from_depths(x, line[100:300], line[100:300] + 10, np.ones(200))
    augment = Augmenter(Augmentation(12, 5, 2, 1.0, [0.7, 1.7], photometric=False))
    moved = augment(Example(Scan(pixels, Spacing(0.08, 0.05)), wall, False), np.random.default_rng(seed))
    columns = moved.scan.pixels[:, 170:230].astype(float)
    assert moved.labels(np.arange(170.0, 230)).li == pytest.approx(np.arange(300) @ columns / columns.sum(0), abs=0.1)


def test_untraced_columns_are_not_taught(cases):
    example = Example.of(cases[0])
    x = example.wall.li.x
    assert example.labels(np.array([x[0] - 5, x.mean(), x[-1] + 5])).known.tolist() == [0, 1, 0]

    class Identity:
        logits = staticmethod(lambda image: image)

    image = torch.zeros(1, 1, 4, 2, requires_grad=True)
    bce_plus_dice(
        Identity, {"image": image, "mask": torch.zeros(1, 1, 4, 2), "known": torch.tensor([[[[1.0, 0]]]])}
    ).backward()
    assert image.grad[..., 0].all()
    assert not image.grad[..., 1].any()


def test_a_batch_depends_on_its_step_alone(cases):
    model = recipe("model.phantoms.count=3").model
    first, second = (Batches(model, cases, 4, (0, 0, 0)) for _ in range(2))
    other, wanted = first[0]["trace"]["image"], first[7]["trace"]["image"]
    assert torch.equal(second[7]["trace"]["image"], wanted)
    assert not torch.equal(other, wanted)


@pytest.mark.parametrize("experiment", sorted(path.stem for path in (CONF_DIR / "experiment").iterdir()))
def test_every_experiment_lowers_its_loss(cases, experiment):
    torch.manual_seed(0)
    model = recipe(f"experiment={experiment}", "model.phantoms=null").model
    batches = Batches(model, cases, 2, (0, 0, 0))
    batch = batches[0]
    for name, network in build_networks(model.name, model.network | SMALL.get(model.name, {}), download=False).items():
        optimiser, losses = torch.optim.Adam(network.parameters(), 3e-4), []
        for _ in range(2):
            optimiser.zero_grad()
            losses.append(batches.stages[name].loss(network, batch[name]))
            losses[-1].backward()
            optimiser.step()
        assert losses[1] < losses[0]
