"""Any mmdet detector and any mmpose top-down model, each in a process of OpenMMLab's environment."""

import os
import subprocess
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from seldflow.config.keypoints import DetectorSettings, NetworkSettings, PoseSettings
from seldflow.errors import SeldflowError
from seldflow.video import openmmlab_worker
from seldflow.video.checkpoints import check_keys, read_checkpoint
from seldflow.video.inference import person_class
from seldflow.video.openmmlab_environment import environment_python

_NOT_WEIGHTS = ("ema_", "data_preprocessor.")


class _Served:
    def __init__(self, settings: NetworkSettings, weights: Path, **choices: Any) -> None:
        self.description = f"{settings.config} with {weights}"
        command = [environment_python(), "-I", "-W", "ignore", openmmlab_worker.__file__]
        tensors, self.meta = read_checkpoint(weights)
        state = {name: tensor for name, tensor in tensors.items() if not name.startswith(_NOT_WEIGHTS)}
        self.process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        weakref.finalize(self, _stop, self.process)
        request = {
            "library": settings.name,
            "config": str(settings.config),
            "device": os.environ.get("SELDFLOW_DEVICE", "auto"),
            "keys": list(state),
            "versions": getattr(tensors, "_metadata", {}),
        }
        arrays = [(t.detach().float() if t.is_floating_point() else t).numpy() for t in state.values()]
        self.report, _ = self.ask(request | choices, arrays)
        check_keys(self.report["missing"], self.report["unknown"], weights, f"the model in {settings.config}")
        self.runs_on = {"device": self.report["device"], "precision": "float32"}

    def ask(self, request: dict[str, Any], arrays: Sequence[np.ndarray]) -> openmmlab_worker.Message:
        assert self.process.stdin and self.process.stdout
        try:
            openmmlab_worker.send(self.process.stdin, request, arrays)
            reply, results = openmmlab_worker.receive(self.process.stdout)
        except (BrokenPipeError, EOFError) as error:
            status = self.process.wait()
            raise SeldflowError(f"{self.description}: OpenMMLab stopped with status {status}.") from error
        if "error" in reply:
            raise SeldflowError(f"{self.description}: OpenMMLab reports {reply['error']}")
        return reply, results


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(BrokenPipeError), process:  # leaving closes the pipes and waits
        pass


class MmdetDetector(_Served):
    def __init__(self, settings: DetectorSettings, weights: Path, precision: str) -> None:
        super().__init__(settings, weights)
        described = {key.lower(): value for key, value in self.meta.get("dataset_meta", self.meta).items()}
        # Like mmdet, take a checkpoint that names no classes for COCO's, where people come first.
        self.person = person_class(dict(enumerate(described.get("classes") or ["person"])), weights)

    def detect(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [found[found[:, 5] == self.person, :5] for found in self.ask({}, images)[1]]


class MmposePose(_Served):
    def __init__(self, settings: PoseSettings, weights: Path, precision: str) -> None:
        super().__init__(settings, weights, flip_test=settings.flip_test)
        self.names = self.report["names"]

    def estimate(self, images: Sequence[np.ndarray], boxes: np.ndarray) -> np.ndarray:
        # Boxes that share an image travel, and are computed, together.
        shared: dict[int, list[int]] = {}
        for row, image in enumerate(images):
            shared.setdefault(id(image), []).append(row)
        groups = list(shared.values())
        request = {"boxes": [boxes[rows].tolist() for rows in groups]}
        _, points = self.ask(request, [images[rows[0]] for rows in groups])
        return np.array(points)[np.argsort(np.concatenate(groups))]
