import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks import standin
from tests.support import QUICK, cimtnet

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `cyprus/`, `cubs-samples/` and `cubs-index/`."""
    if not (folder := os.environ.get("CIMTNET_TEST_DATA")):
        pytest.skip("CIMTNET_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CACHE_HOME", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
            patch.setenv(name, str(home))
        patch.setenv("NETRC", str(home / "netrc"))
        patch.delenv("WANDB_API_KEY", raising=False)
        yield


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    """Fifteen phantoms, under a name that Hydra's grammar rejects."""
    folder = tmp_path_factory.mktemp("data") / "Zoë's scans (v=1) [a,b]"
    assert (
        cimtnet("simulate", "n=15", "thickness_mm=0.8", "mm_per_px=0.07", "plaque=false", "bulb=false", f"out={folder}")
        == 0
    )
    return folder


@pytest.fixture
def own_phantoms(phantoms, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(phantoms, tmp_path / "data")


@pytest.fixture(scope="session")
def run(phantoms, tmp_path_factory):
    """Five finished folds, with a baseline and offline wandb runs."""
    folder = tmp_path_factory.mktemp("runs") / "the run [1]"
    tracked = [option for option in QUICK if option != "logger=csv"]
    assert cimtnet("train", *tracked, "baselines=[dual_dp]", f"data.root={phantoms}", f"out={folder}") == 0
    return folder


@pytest.fixture(scope="session")
def cubs(tmp_path_factory):
    """Both CUBS archives in small: twenty technical images and five patients."""
    centres = ("Munich", "Pisa", "Porto", "Torino", "Toronto")
    rows = [
        {
            "image_id": f"tech_{100 * c + n:03d}",
            "center": centre,
            "morph": n + 1,
            "snr": "" if c == 4 else str(n % 3 - 1),
        }
        for c, centre in enumerate(centres)
        for n in range(1, 5)
    ]
    rows += [{"image_id": f"clin_{n:04d}_{side}", "morph": ""} for n in range(692, 697) for side in "LR"]
    names = [f"{row['image_id']}.png" for row in rows]
    folder = tmp_path_factory.mktemp("cubs")
    lists = {
        "Test": names[:4] + names[20:22],
        "Val": names[4:8] + names[22:24],
        "Train": names[8:20] + names[24:],
    }
    standin.build(folder, [row | {"cf_mm_per_px": 0.07} for row in rows], lists)
    return folder
