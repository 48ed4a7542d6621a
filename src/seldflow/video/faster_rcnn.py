"""torchvision's Faster R-CNN with a ResNet-50 feature pyramid, made quick for inference."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils._pytree import tree_map_only
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from seldflow.config.keypoints import DetectorSettings
from seldflow.runtime.devices import describe, pick_device, pick_dtype
from seldflow.video.checkpoints import load_strictly, read_checkpoint
from seldflow.video.inference import MIN_SCORE, batches, fold_batch_norms

_PERSON = 1
_COCO_CLASSES = 91


class _Reduced(nn.Module):
    """Runs a module in `dtype` and answers in float32.

    Autocast would also put the anchors in 16 bits, where coordinates come in steps of several pixels.
    """

    def __init__(self, module: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.module, self.dtype = module.to(dtype), dtype

    def forward(self, inputs: Any) -> Any:
        outputs = self.module(tree_map_only(torch.Tensor, lambda tensor: tensor.to(self.dtype), inputs))
        return tree_map_only(torch.Tensor, torch.Tensor.float, outputs)


class FasterRcnn:
    def __init__(self, settings: DetectorSettings, weights: Path, precision: str) -> None:
        state, _ = read_checkpoint(weights)
        model = fasterrcnn_resnet50_fpn(
            weights=None,
            weights_backbone=None,
            num_classes=len(state.get("roi_heads.box_predictor.cls_score.bias", range(_COCO_CLASSES))),
            min_size=round(0.6 * settings.size_px),
            max_size=settings.size_px,
            rpn_post_nms_top_n_test=settings.proposals,
            box_score_thresh=MIN_SCORE,
        )
        load_strictly(model, state, weights, "torchvision's fasterrcnn_resnet50_fpn")
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d) and not settings.weights:
                module.eps = 0.0  # as torchvision sets it for its published weights
        fold_batch_norms(model)
        self.device = pick_device()
        dtype = pick_dtype(precision, self.device)
        self.runs_on = describe(self.device, dtype)
        model.backbone = _Reduced(model.backbone, dtype)
        model.rpn.head = _Reduced(model.rpn.head, dtype)
        model.roi_heads.box_head = _Reduced(model.roi_heads.box_head, dtype)
        self.model = model.eval().to(self.device, memory_format=torch.channels_last)

    @torch.inference_mode()
    def detect(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        people = []
        for batch in batches(len(images), self.device, on_gpu=6):
            tensors = [
                torch.tensor(image, device=self.device).permute(2, 0, 1) / 255 for image in images[batch]
            ]
            for found in self.model(tensors):
                rows = torch.column_stack([found["boxes"], found["scores"]])
                people.append(rows[found["labels"] == _PERSON].cpu().numpy())
        return people
