import numpy as np
import pytest
import torch

from cimtnet import InputError
from cimtnet.io.conf import read_conf
from cimtnet.models.ribbon.strips import NEAR_STRIP
from cimtnet.networks.building import rebuild_networks
from cimtnet.networks.export import export_onnx
from cimtnet.networks.onnx_runner import OnnxNetwork
from cimtnet.networks.torch_runner import TorchNetwork, why_no_gpu


def networks(name, **changes):
    torch.manual_seed(0)
    return rebuild_networks(name, read_conf(f"model/{name}")["model"]["network"] | changes).eval()


def test_the_dilated_unet_has_the_published_size():
    sizes = [sum(p.numel() for p in network.parameters()) for network in networks("dilated_unet").values()]
    assert sizes == [4_617_825] * 2


def test_the_dense_unet_has_channel_attention_only():
    blocks = networks("dense_unet")["wall"].unet.decoder.blocks
    assert [type(block.attention2).__name__ for block in blocks] == ["SEModule"] * 5


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("ribbon", {}),
        ("dilated_unet", {"widths": [4] * 5, "bottleneck": 4}),
        ("dense_unet", {"encoder": "resnet10t"}),
        ("dense_unet", {"encoder": "tu-resnet18"}),
        ("dense_unet", {"encoder": "mit_b0"}),
    ],
)
def test_the_export_agrees_with_torch_at_another_size(tmp_path, name, changes):
    for stage, network in networks(name, **changes).items():
        image = np.random.default_rng(0).random((2, 1, NEAR_STRIP.rows if stage == "near" else 96, 64), np.float32)
        export_onnx(network, image[0] if "mit_b0" in changes.values() else image[0, :, :, :32], tmp_path / "n.onnx")
        assert OnnxNetwork(tmp_path / "n.onnx", 1)(image) == pytest.approx(TorchNetwork(network)(image), abs=1e-4)


def test_a_network_that_onnx_would_change_is_refused(tmp_path):
    class Branching(torch.nn.Conv2d):
        def forward(self, image):
            return image + 1 if image.mean() > 0.4 else image

    with pytest.raises(InputError, match="answers differently"):
        export_onnx(Branching(1, 1, 1), np.full((1, 8, 8), 0.6, np.float32), tmp_path / "n.onnx")
    assert not list(tmp_path.iterdir())


def test_a_gpu_that_torch_cannot_use_is_explained(monkeypatch):
    def too_old(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", too_old)
    assert "no kernel image" in why_no_gpu()
