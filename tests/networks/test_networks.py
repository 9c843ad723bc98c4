import numpy as np
import pytest
import torch

from cimtnet.io.conf import read_conf
from cimtnet.methods.learned.onnx_runner import OnnxNetwork
from cimtnet.networks.export import export_onnx
from cimtnet.networks.runner import TorchNetwork
from cimtnet.networks.weights import build_networks


def networks(name, **changes):
    torch.manual_seed(0)
    return build_networks(name, read_conf(f"model/{name}")["model"]["network"] | changes, download=False).eval()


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
    ],
)
def test_the_export_agrees_with_torch_at_another_size(tmp_path, name, changes):
    image = np.random.default_rng(0).random((2, 1, 96, 64), dtype=np.float32)
    for network in networks(name, **changes).values():
        export_onnx(network, image[0, :, :, :32], tmp_path / "n.onnx")
        assert OnnxNetwork(tmp_path / "n.onnx", 1)(image) == pytest.approx(TorchNetwork(network)(image), abs=1e-4)
