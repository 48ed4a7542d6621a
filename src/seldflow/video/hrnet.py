"""HRNet-W32 and W48 from OpenMMLab's checkpoints, on timm's backbone and without mmcv."""

from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import nn

from seldflow.config.keypoints import PoseSettings
from seldflow.errors import SeldflowError
from seldflow.runtime.devices import describe, pick_device, pick_dtype
from seldflow.video.checkpoints import load_strictly, read_checkpoint
from seldflow.video.heatmaps import STRIDE, crop, crop_frames, decode_dark, mirrored_order
from seldflow.video.inference import batches, fold_batch_norms

_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_EXPECTED = "mmpose's HRNet-W32 or W48 with a heatmap head of 17 or 133 points"


class HeatmapNetwork(nn.Module):
    """Its tensors have the names that mmpose gives them."""

    def __init__(self, width: int, points: int) -> None:
        super().__init__()
        self.backbone: Any = timm.create_model(f"hrnet_w{width}", pretrained=False, head="")
        # Only the finest branch leaves the last module, so the other three are not fused.
        last = self.backbone.get_submodule("stage4.2")
        last.fuse_layers = nn.ModuleList([last.get_submodule("fuse_layers.0")])
        self.head = nn.Sequential(OrderedDict(final_layer=nn.Conv2d(width, points, 1)))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        """Float32 heatmaps (n, points, height / 4, width / 4) for normalised crops (n, 3, height, width)."""
        return self.head(self.backbone.forward_features(crops)[0].float())


def read_network(path: Path) -> HeatmapNetwork:
    tensors, _ = read_checkpoint(path)
    state = {
        name.replace("keypoint_head.", "head.", 1): tensor  # its name until 2022
        for name, tensor in tensors.items()
        if not name.startswith("data_preprocessor.")
    }
    shape = tuple(state.get("head.final_layer.weight", torch.empty(0)).shape)
    if shape not in [(points, width, 1, 1) for points in (17, 133) for width in (32, 48)]:
        raise SeldflowError(f"{path}: is no checkpoint of {_EXPECTED}. Other models run as `name: mmpose`.")
    with torch.device("meta"):  # spares a random start for 63 million weights
        network = HeatmapNetwork(shape[1], shape[0])
    load_strictly(network.to_empty(device="cpu"), state, path, _EXPECTED)
    return network


class Hrnet:
    def __init__(self, settings: PoseSettings, weights: Path, precision: str) -> None:
        self.size = (settings.input_height_px * 3 // 4, settings.input_height_px)
        self.flip_test = settings.flip_test
        self.device = pick_device()
        self.dtype = pick_dtype(precision, self.device)
        self.runs_on = describe(self.device, self.dtype)
        self.model = read_network(weights)
        fold_batch_norms(self.model)
        self.model.backbone.to(self.dtype)
        self.model.to(self.device).to(memory_format=torch.channels_last)
        self.mean, self.deviation = torch.tensor([_MEAN, _DEVIATION], device=self.device)

    @torch.inference_mode()
    def estimate(self, images: Sequence[np.ndarray], boxes: np.ndarray) -> np.ndarray:
        corners, pixels = crop_frames(boxes, self.size)
        peaks = []
        for batch in batches(len(boxes), self.device, on_gpu=32, on_cpu=2):
            frames = zip(images[batch], corners[batch], pixels[batch], strict=True)
            crops = np.stack([crop(image, corner, pixel, self.size) for image, corner, pixel in frames])
            peaks += [decode_dark(heatmaps) for heatmaps in self._heatmaps(crops)]
        points = np.array(peaks)
        points[..., :2] = corners[:, None] + points[..., :2] * STRIDE * pixels[:, None]
        return points

    def _heatmaps(self, crops: np.ndarray) -> np.ndarray:
        inputs = (torch.from_numpy(crops).to(self.device) - self.mean) / self.deviation
        inputs = inputs.to(self.dtype).permute(0, 3, 1, 2)
        heatmaps = self.model(inputs)
        if self.flip_test:
            mirrored = self.model(inputs.flip(-1)).flip(-1)[:, mirrored_order(heatmaps.shape[1]).tolist()]
            # Mirroring a strided map displaces it by about a pixel, and mmpose moves it back by one.
            heatmaps = (heatmaps + torch.cat([mirrored[..., :1], mirrored[..., :-1]], dim=-1)) / 2
        return heatmaps.contiguous().cpu().numpy()
