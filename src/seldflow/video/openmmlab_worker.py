"""The program that serves one mmdet or mmpose model inside OpenMMLab's environment (Python 3.10).

It imports nothing of seldflow, and never opens a checkpoint: the tensors arrive as plain arrays.
A message is JSON and a list of arrays, on standard input and output.
"""

import json
import os
import sys
import traceback
import warnings
from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

Message = tuple[dict[str, Any], list[np.ndarray]]


def send(stream: IO[bytes], values: dict[str, Any], arrays: Sequence[np.ndarray] = ()) -> None:
    layout = [(array.dtype.str, array.shape) for array in arrays]
    stream.write(json.dumps([values, layout]).encode() + b"\n")
    for array in arrays:
        stream.write(array.tobytes())
    stream.flush()


def receive(stream: IO[bytes]) -> Message:
    """Raises EOFError once the other side has gone."""
    if not (line := stream.readline()):
        raise EOFError
    values, layout = json.loads(line)
    arrays = []
    for dtype, shape in layout:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if len(content := stream.read(size)) < size:
            raise EOFError
        arrays.append(np.frombuffer(content, dtype).reshape(shape).copy())
    return values, arrays


def build(request: dict[str, Any], tensors: list[np.ndarray]) -> tuple[Any, dict[str, Any]]:
    import torch

    device = request["device"]
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if request["library"] == "mmdet":
        from mmdet.apis import init_detector

        with warnings.catch_warnings(record=True):  # it would warn that there is no checkpoint
            model = init_detector(request["config"], device=device)
        names = []
    else:
        from mmpose.apis import init_model

        model = init_model(request["config"], device=device)
        model.test_cfg["flip_test"] = request["flip_test"]
        names = list(model.dataset_meta["keypoint_id2name"].values())
    state: Any = OrderedDict(zip(request["keys"], map(torch.from_numpy, tensors)))  # noqa: B905
    state._metadata = request["versions"]  # decides which old names the modules translate
    missing, unknown = model.load_state_dict(state, strict=False)
    shown = "cpu" if device == "cpu" else torch.cuda.get_device_name(device)
    return model, {"missing": missing, "unknown": unknown, "names": names, "device": shown}


def detect(model: Any, images: list[np.ndarray]) -> list[np.ndarray]:
    """For each BGR image (n, 6): box, score and class."""
    from mmdet.apis import inference_detector

    found = [sample.pred_instances.cpu().numpy() for sample in inference_detector(model, images)]
    return [np.column_stack([each.bboxes, each.scores, each.labels]) for each in found]


def estimate(model: Any, images: list[np.ndarray], boxes: list[list[list[float]]]) -> list[np.ndarray]:
    """For each box of each BGR image (points, 3)."""
    from mmpose.apis import inference_topdown

    found = [
        sample.pred_instances
        for index, image in enumerate(images)
        for sample in inference_topdown(model, image, np.array(boxes[index], np.float32))
    ]
    return [np.column_stack([each.keypoints[0, :, :2], each.keypoint_scores[0]]) for each in found]


def main() -> None:
    # The libraries print to standard output, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.path.append(str(Path.cwd()))  # for a config's `custom_imports`
    model = None
    while True:
        try:
            request, arrays = receive(sys.stdin.buffer)
        except EOFError:
            return
        try:
            if model is None:
                model, report = build(request, arrays)
                send(replies, report)
                continue
            images = [np.ascontiguousarray(image[..., ::-1]) for image in arrays]
            found = estimate(model, images, request["boxes"]) if "boxes" in request else detect(model, images)
            send(replies, {}, found)
        except Exception as error:  # whatever a user's config leads to goes back as a message
            traceback.print_exc()
            send(replies, {"error": f"{type(error).__name__}: {str(error)[:400]}"})


if __name__ == "__main__":
    main()
