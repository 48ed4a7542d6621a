"""Runs inside OpenMMLab's environment: makes random checkpoints, and says what mmdet and mmpose do with them.

Usage: python openmmlab_reference.py keypoints|small-models|seconds FOLDER. It reads FOLDER/request.json,
which maps image paths to boxes, and writes FOLDER/answer.json.
"""

import json
import sys
import time
from collections import OrderedDict
from pathlib import Path

import cv2
import numpy as np
import torch
from mmdet.apis import inference_detector, init_detector
from mmengine import init_default_scope
from mmengine.logging import HistoryBuffer
from mmpose.apis import inference_topdown, init_model

WHOLE_BODY = "mmpose::wholebody_2d_keypoint/topdown_heatmap/coco-wholebody"
HRNET = f"_base_ = '{WHOLE_BODY}/td-hm_hrnet-w48_dark-8xb32-210e_coco-wholebody-384x288.py'\n"
FASTER_RCNN = "_base_ = 'mmdet::faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py'\n"
SMALL_POSE = "_base_ = 'mmpose::body_2d_keypoint/rtmpose/coco/rtmpose-t_8xb256-420e_coco-256x192.py'\n"
SMALL_DETECTOR = (
    "_base_ = 'mmdet::yolox/yolox_nano_8xb8-300e_coco.py'\nmodel = dict(test_cfg=dict(score_thr=0.5))\n"
)


def build(initialize, folder, name, config, image):
    """A model with random weights whose batch norms fit the image, so that nothing fades or blows up."""
    (folder / f"{name}.py").write_text(config)
    torch.manual_seed(0)
    model = initialize(str(folder / f"{name}.py"), device="cpu")
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum, module.training = 1.0, True
            module.weight.data.uniform_(0.2, 0.6)
            module.bias.data.uniform_(0, 0.5)
    if initialize is init_model:
        inference_topdown(model, image)
    else:
        inference_detector(model, image)
    return model.eval()


def points(model, images, boxes):
    return [
        np.column_stack(
            [sample.pred_instances.keypoints[0], sample.pred_instances.keypoint_scores[0]]
        ).tolist()
        for image, own in zip(images, boxes)  # noqa: B905
        for sample in inference_topdown(model, image, np.float32(own))
    ]


def sharpen(model, image):
    """Give the heatmaps isolated peaks, as training does.

    On plain noise DARK's Newton step diverges, in mmpose too, to points far outside the picture.
    """
    seen = []
    hook = model.head.final_layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    inference_topdown(model, image)
    hook.remove()
    last_norm = model.backbone.stage4[-1].fuse_layers[0][1][1]
    last_norm.bias.data -= seen[0][0].flatten(1).quantile(0.9995, dim=1)
    model.head.final_layer.weight.data.uniform_().pow_(8)
    model.head.final_layer.bias.data.fill_(1e-3)


def keypoints(folder, images, boxes):
    """HRNet-W48 in a file like those of 2020: the old format, the old name of the head, and metadata."""
    model = build(init_model, folder, "hrnet", HRNET, images[0])
    sharpen(model, images[0])
    state = OrderedDict((k.replace("head.", "keypoint_head.", 1), v) for k, v in model.state_dict().items())
    meta = {"mmcv_version": "1.1.2", "epoch": 210, "hook_msgs": {"best_score": np.float64(0.661)}}
    torch.save(
        {"meta": meta, "state_dict": state}, folder / "hrnet.pth", _use_new_zipfile_serialization=False
    )
    model = init_model(str(folder / "hrnet.py"), str(folder / "hrnet.pth"), device="cpu")
    answer = {"flip_indices": model.dataset_meta["flip_indices"]}
    for name, flip_test in (("plain", False), ("flipped", True)):
        model.test_cfg["flip_test"] = flip_test
        answer[name] = points(model, images, boxes)
    return answer


def small_models(folder, images, boxes):
    """YOLOX-nano, tuned to see a few people, and RTMPose-tiny, in files like those that training leaves."""
    detector = build(init_detector, folder, "detector", SMALL_DETECTOR, images[0])
    head = detector.bbox_head
    for level, (kind, presence) in enumerate(zip(head.multi_level_conv_cls, head.multi_level_conv_obj)):  # noqa: B905
        kind.bias.data[0], presence.bias.data[0] = 9, 3 if level == 2 else -20
    head.multi_level_conv_reg[2].bias.data[2:] = 2.5
    history = {"log_scalars": {"loss": HistoryBuffer([0.5], [1])}}
    meta = {"dataset_meta": detector.dataset_meta}
    torch.save(
        {"state_dict": detector.state_dict(), "meta": meta, "message_hub": history}, folder / "detector.pth"
    )
    found = inference_detector(detector, images[0]).pred_instances.numpy()
    pose = build(init_model, folder, "pose", SMALL_POSE, images[0])
    pose.test_cfg["flip_test"] = False
    torch.save(
        {"state_dict": pose.state_dict(), "meta": {"dataset_meta": pose.dataset_meta}}, folder / "pose.pth"
    )
    people = np.column_stack([found.bboxes, found.scores])[found.labels == 0]
    return {"people": people.tolist(), "points": points(pose, images, boxes)}


def seconds(folder, images, boxes):
    """CPU time of the usual recipe on one thread: per image for the detector, and per box for the pose."""
    torch.set_num_threads(1)

    def least(call):
        times = []
        for _ in range(2):
            start = time.process_time()
            call()
            times.append(time.process_time() - start)
        return min(times)

    pose = build(init_model, folder, "hrnet", HRNET, images[0])
    torch.save({"state_dict": pose.state_dict()}, folder / "hrnet.pth")
    pose_s = least(lambda: inference_topdown(pose, images[0], np.float32(boxes[0]))) / len(boxes[0])
    detector = build(init_detector, folder, "detector", FASTER_RCNN, images[0])
    init_default_scope("mmdet")
    return {"pose": pose_s, "detector": [least(lambda i=i: inference_detector(detector, i)) for i in images]}


if __name__ == "__main__":
    task, folder = sys.argv[1].replace("-", "_"), Path(sys.argv[2])
    request = json.loads((folder / "request.json").read_text())
    run = {function.__name__: function for function in (keypoints, small_models, seconds)}[task]
    answer = run(folder, [cv2.imread(path) for path in request], list(request.values()))
    (folder / "answer.json").write_text(json.dumps(answer))
