"""The default networks' weights. Both publishers put the start of the SHA-256 in the file name."""

from seldflow.files.download import Published

_FASTER_RCNN = "fasterrcnn_resnet50_fpn_coco-258fb6c6.pth"
_HRNET = "hrnet_w48_coco_wholebody_384x288_dark-f5726563_20200918.pth"

PUBLISHED = {
    "faster-rcnn": Published(
        _FASTER_RCNN, f"https://download.pytorch.org/models/{_FASTER_RCNN}", "sha256:258fb6c6"
    ),
    "hrnet": Published(
        _HRNET, f"https://download.openmmlab.com/mmpose/top_down/hrnet/{_HRNET}", "sha256:f5726563"
    ),
}
