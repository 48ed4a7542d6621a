"""Any object detection model of the Hugging Face hub that knows the class "person"."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from seldflow.config.keypoints import DetectorSettings
from seldflow.errors import SeldflowError
from seldflow.runtime.devices import describe, pick_device, pick_dtype
from seldflow.video.checkpoints import check_keys
from seldflow.video.inference import MIN_SCORE, batches, person_class


class HuggingFaceDetector:
    def __init__(self, settings: DetectorSettings, weights: Path | None, precision: str) -> None:
        try:
            from transformers import AutoImageProcessor, AutoModelForObjectDetection
        except ImportError as error:
            raise SeldflowError("This detector needs `pip install transformers`.") from error
        source = str(weights or settings.model)
        if not weights and Path(source).exists():
            raise SeldflowError(
                f"{source}: is a folder, which no revision pins. Give it as `weights` instead."
            )
        how: dict[str, Any] = {"revision": settings.revision or "main", "trust_remote_code": False}
        try:
            self.processor = AutoImageProcessor.from_pretrained(source, **how)
            model, report = AutoModelForObjectDetection.from_pretrained(
                source, output_loading_info=True, **how
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise SeldflowError(f"{source}: cannot be loaded as a detection model. {error}") from error
        check_keys(
            sorted(report["missing_keys"]), sorted(report["unexpected_keys"]), Path(source), "its model"
        )
        self.person = person_class(model.config.id2label, source)
        self.device = pick_device()
        self.dtype = pick_dtype(precision, self.device)
        self.runs_on = describe(self.device, self.dtype)
        self.model = model.eval().to(self.device, memory_format=torch.channels_last)
        size = self.processor.size
        if size.get("longest_edge"):  # other models take one fixed size
            shortest = round(size["shortest_edge"] * settings.size_px / size["longest_edge"])
            self.resizing = {"size": {"shortest_edge": shortest, "longest_edge": settings.size_px}}
        else:
            self.resizing = {}
        # In 16 bits, box coordinates would come in steps of several pixels.
        for name, module in self.model.named_children():
            if "bbox" in name and not isinstance(module, torch.nn.ModuleList):
                _keep_float32(module, self.device)

    @torch.inference_mode()
    def detect(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        people = []
        for batch in batches(len(images), self.device, on_gpu=6):
            inputs = self.processor(images=list(images[batch]), return_tensors="pt", **self.resizing)
            with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
                output = self.model(**inputs.to(self.device))
            output.logits, output.pred_boxes = output.logits.float(), output.pred_boxes.float()
            shapes = [image.shape[:2] for image in images[batch]]
            for found in self.processor.post_process_object_detection(output, MIN_SCORE, shapes):
                rows = torch.column_stack([found["boxes"], found["scores"]])
                people.append(rows[found["labels"] == self.person].cpu().numpy())
        return people


def _keep_float32(module: torch.nn.Module, device: torch.device) -> None:
    forward = module.forward

    def exact(hidden: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device.type, enabled=False):
            return forward(hidden.float())

    module.forward = exact
