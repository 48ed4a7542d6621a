"""The default architectures with random weights, and the way to ask OpenMMLab about them."""

import json
import subprocess
from pathlib import Path

import cv2
import torch
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from seldflow.video.openmmlab_environment import environment_python


def ask_openmmlab(task, folder, images, boxes):
    """Run a task of openmmlab_reference.py on RGB images, each with its boxes."""
    request = {}
    for index, (image, own) in enumerate(zip(images, boxes, strict=True)):
        cv2.imwrite(path := str(folder / f"{index}.png"), cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        request[path] = own
    (folder / "request.json").write_text(json.dumps(request))
    program = Path(__file__).with_name("openmmlab_reference.py")
    done = subprocess.run([environment_python(), "-I", program, task, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads((folder / "answer.json").read_text())


def random_faster_rcnn(image, **options):
    """Its batch norms fit the RGB image, so that it proposes as many sound regions as a trained one."""
    torch.manual_seed(0)
    model = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, **options)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.data.uniform_(0.2, 0.6)
            module.bias.data.uniform_(0, 0.5)
    with torch.no_grad():
        batch = model.eval().transform([torch.tensor(image).permute(2, 0, 1) / 255])[0].tensors
        model.backbone.train()(batch)
    return model.eval()
