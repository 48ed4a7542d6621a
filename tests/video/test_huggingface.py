"""Detection models other than DETR, tiny and untrained, against transformers' own pipeline."""

import numpy as np
import pytest
import torch

from seldflow.config.keypoints import DetectorSettings
from seldflow.errors import SeldflowError
from seldflow.video.huggingface import HuggingFaceDetector

pytestmark = pytest.mark.integration
IMAGE = np.random.default_rng(0).integers(0, 255, (60, 140, 3), np.uint8)


def save_yolos(folder, classes, size):
    import transformers

    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.YolosConfig(**shape, num_detection_tokens=4, id2label=dict(enumerate(classes)))
    model = transformers.YolosForObjectDetection(config)
    model.class_labels_classifier.layers[-1].bias.data[1] = 5
    model.save_pretrained(folder)
    transformers.YolosImageProcessor(size=size).save_pretrained(folder)
    return DetectorSettings(name="huggingface", weights=folder, size_px=160)


@pytest.mark.parametrize("size", [{"height": 64, "width": 64}, {"shortest_edge": 96, "longest_edge": 160}])
def test_boxes_are_those_of_the_pipeline(tmp_path, size):
    from PIL import Image
    from transformers import pipeline

    settings = save_yolos(tmp_path, ["chair", "Person"], size)
    expected = pipeline("object-detection", str(tmp_path), device="cpu")(Image.fromarray(IMAGE))
    [found] = HuggingFaceDetector(settings, tmp_path, "auto").detect([IMAGE])
    assert len(found) == 4
    np.testing.assert_allclose(found[:, :4], [list(each["box"].values()) for each in expected], atol=1.1)


def test_a_model_that_knows_no_people_is_refused(tmp_path):
    settings = save_yolos(tmp_path, ["chair", "table"], {"height": 64, "width": 64})
    with pytest.raises(SeldflowError, match="person"):
        HuggingFaceDetector(settings, tmp_path, "auto")
