"""Panoramas with real people pasted in, cut from COCO photos along their published outlines."""

import json
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

WIDTH, HEIGHT = 1920, 960
VTEST = Path("/usr/share/doc/opencv-doc/examples/data/vtest.avi")
NEWCOMER_S = 4.33
NEWCOMER_AZIMUTH_DEG = -125


class Cutout(NamedTuple):
    image: np.ndarray
    alpha: np.ndarray
    mouth: np.ndarray


def cutouts(reference_data, *, blur_faces=False):
    """The four people whose faces COCO-WholeBody marks: a skier, two who sit, and a ski racer."""
    folder = reference_data / "people"
    found = []
    for person in json.loads((folder / "test_coco_wholebody.json").read_text())["annotations"]:
        if not person["face_valid"]:
            continue
        image = cv2.imread(str(folder / f"{person['image_id']:012}.jpg"), cv2.IMREAD_COLOR_RGB)
        mask = np.zeros(image.shape[:2], np.uint8)
        cv2.fillPoly(mask, [np.int32(np.reshape(line, (-1, 2))) for line in person["segmentation"]], 255)
        if blur_faces:
            x, y, width, height = np.int32(person["face_box"])
            face = np.s_[y : y + height, x : x + width]
            image[face] = cv2.GaussianBlur(image, (0, 0), width / 6)[face]
        x, y, width, height = cv2.boundingRect(mask)
        mouth = np.reshape(person["face_kpts"], (68, 3))[48:, :2].mean(axis=0) - (x, y)
        body = np.s_[y : y + height, x : x + width]
        found.append(Cutout(image[body], cv2.GaussianBlur(mask, (3, 3), 0)[body] / np.float32(255), mouth))
    return found


def room():
    rng = np.random.default_rng(0)
    image = np.full((HEIGHT, WIDTH, 3), (196, 192, 180), np.float32)
    image[580:] = (128, 112, 96)
    for left in range(100, WIDTH - 200, 310):
        image[290:440, left : left + 150] = rng.uniform(120, 230, 3)
    texture = cv2.GaussianBlur(rng.normal(0, 30, (HEIGHT, WIDTH)).astype(np.float32), (0, 0), 2)
    return np.uint8(np.clip(image + texture[..., None], 0, 255))


def paste(image, person, azimuth_deg, elevation_deg, *, lean_deg=0.0):
    """Put the upright person's mouth at a direction, then lean them about their lowest point."""
    margin = 60
    x, y = (180 - azimuth_deg) / 360 * WIDTH, (90 - elevation_deg) / 180 * HEIGHT
    corner = np.array([x, y]) - person.mouth - margin
    height, width = person.alpha.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height), lean_deg, 1)
    matrix[:, 2] += margin + corner % 1
    size = (width + 2 * margin, height + 2 * margin)
    alpha = cv2.warpAffine(person.alpha, matrix, size)[..., None]
    left, top = np.floor(corner).astype(int)
    region = np.s_[top : top + size[1], np.arange(left, left + size[0]) % WIDTH]
    image[region] = alpha * cv2.warpAffine(person.image, matrix, size) + (1 - alpha) * image[region]


def encode(path, images, rate, *, times_s=None, options=None):
    """Write RGB images as H.264, at a steady `rate` or at the given times."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "21", "threads": "1"})
        tick = 1 / Fraction(rate) if times_s is None else Fraction(1, 1000)
        stream.codec_context.time_base = tick
        for index, image in enumerate(images):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = index if times_s is None else round(times_s[index] * 1000), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_meeting(path, reference_data, seconds):
    """Like STARSS23: 29.97 frames/s, blurred faces and sensor noise.

    Three people sway, one of them across the seam; one walks; and one appears at `NEWCOMER_S`.
    """
    skier, first_sitter, second_sitter, racer = cutouts(reference_data, blur_faces=True)
    rate, empty, rng = Fraction(30000, 1001), room(), np.random.default_rng(1)
    noise = np.int16(np.rint(rng.normal(0, 3, (HEIGHT + 256, WIDTH, 3))))

    def draw(time_s):
        image = empty.copy()
        paste(image, first_sitter, 178, -5, lean_deg=3 * np.sin(1.7 * time_s))
        paste(image, second_sitter, 125, -8, lean_deg=4 * np.sin(1.1 * time_s + 1))
        paste(image, racer, -65, 2, lean_deg=2 * np.sin(2.3 * time_s + 2))
        walked_deg = 40 * np.cos(0.35 * time_s)
        paste(image, skier, 35 + walked_deg, 12 + 0.4 * np.sin(11 * time_s), lean_deg=np.sin(5.5 * time_s))
        if time_s >= NEWCOMER_S:
            paste(image, skier, NEWCOMER_AZIMUTH_DEG, 10, lean_deg=2 * np.sin(1.3 * time_s))
        return cv2.add(image, noise[rng.integers(256) :][:HEIGHT], dtype=cv2.CV_8U)

    return encode(path, (draw(float(index / rate)) for index in range(round(seconds * rate))), rate)
