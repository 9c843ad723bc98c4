import pytest

from cimtnet.cli.main import COMMANDS
from tests.support import cimtnet


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("perdict", "choose from predict"),
        ("predict", "input=... is missing"),
        ("predict inptu=a", "one of input, out"),
        ("predict input=nowhere", "no such file"),
        ("predict input=DATA model=calx", "calex"),
        ("predict input=DATA model=calex method.gama=1", "gamma"),
        ("predict input=DATA model=calex method.gamma=high", "give a value like"),
        ("predict input=DATA overlays=maybe", "true, false"),
        ("predict input=DATA mm_per_px=0.6", "impossible"),
        ("simulate n=0", "whole number"),
        ("report data.root=DATA groups=sex", "choose from"),
        ("rank runs=.", "no run folders"),
        ("train experiment=ribon", "choose from demo, dense_unet"),
        ("train trainer.max_epocs=3", "max_epochs"),
        ("train trainer.max_epochs=many", "whole number"),
        ("train data.root=DATA model.optimiser.lr=fast", "give a value like"),
        ("train -m data.spilt=all,folds", "split"),
        ("train data.root=DATA +callbacks.x._target_=no.such", "callbacks.x cannot be used"),
        ("train data.root=DATA +callbacks.x._target_=dict", "callbacks.x"),
        ("train data.root=DATA callbacks=early_stopping callbacks.early_stopping.monitor=val/x", "val/found"),
        ("train data.root=DATA +model.loss=dice", "model.loss"),
        ("train data.root=DATA model.loss._target_=torch.nn.L1Loss", "model.loss"),
        ("train data.root=DATA model=dense_unet model.network.encoder=resnet81", "resnet18"),
        ("train data.root=DATA +model.augmentation.photometric.x._target_=albumentations.Rotate", "move pixels"),
        ("train data.root=DATA +model.schedule.gamma=2", "model.schedule"),
        ("train data.root=DATA +colour=red", "no option 'colour'"),
        ("train data.root=DATA trainer.logger=false", "use logger="),
        ("train data.root=DATA trainer.num_nodes=2", "srun"),
        ("train data.root=DATA logger=csv +logger.pictures=true", "is for wandb"),
        ("train --config-dir nowhere", "no such folder"),
        ("export run=nowhere", "not a run folder"),
        ("predict input=DATA method.min_confidence=[", "give a value like"),
        ("train fold=0,1", "add -m"),
        ("train data.root=DATA fold=7", "choose from 0, 1, 2, 3, 4"),
        ("train data.root=DATA baselines=[calx]", "calex"),
        ("train data.root=DATA logger.mode=online", "wandb login"),
        ("train data.root=DATA trainer=gpu trainer.devices=99", "trainer=cpu"),
        ("train -m launcher=joblib trainer.devices=2", "several devices"),
        ("train data.root=nowhere", "nowhere"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(arguments, words, phantoms, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cimtnet(*(word.replace("DATA", str(phantoms)) for word in arguments.split())) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", COMMANDS)
def test_help_is_a_short_page_with_an_example(name, capsys):
    assert cimtnet(name, "--help") == 0
    page = capsys.readouterr().out
    assert f"cimtnet {name} " in page
    assert len(page.splitlines()) < 32
