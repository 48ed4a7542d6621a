"""A quantised YAMNet as a tagger plug-in. `.ci/events.sh` installs it."""

import librosa
import numpy as np
import onnx
import onnxruntime

from seldflow.events.ontology import read_tag_ids

# The constants of that file's quantisation.
_INPUT_STEP, _INPUT_ZERO = 0.04793788, 144
_LOGIT_STEP, _LOGIT_ZERO = 0.7565417, 190
_PATCH_FRAMES, _PATCH_SAMPLES = 96, 15_712


def _with_unsigned_weights(path):
    """The same network. Products of signed weights saturate on a CPU without VNNI instructions."""
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8:  # weights and their zero points
            shifted = onnx.numpy_helper.to_array(tensor).astype(np.int16) + 128
            tensor.CopyFrom(onnx.numpy_helper.from_array(shifted.astype(np.uint8), tensor.name))
    del model.graph.value_info[:]  # the old types
    return model.SerializeToString()


class Yamnet:
    sample_rate = 16_000

    def __init__(self, *, weights, labels, precision):
        self.ids = read_tag_ids(labels)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(_with_unsigned_weights(weights), options)
        self._mel = librosa.filters.mel(
            sr=16_000, n_fft=512, n_mels=64, fmin=125, fmax=7500, htk=True, norm=None
        )

    def __call__(self, clips):
        return np.array([self._score(clip) for clip in clips])

    def _score(self, clip):
        clip = np.pad(clip, (0, max(_PATCH_SAMPLES - len(clip), 0)))
        spectra = np.abs(librosa.stft(clip, n_fft=512, win_length=400, hop_length=160, center=False))
        levels = np.log(self._mel @ spectra + 0.001).T / _INPUT_STEP + _INPUT_ZERO
        levels = np.clip(np.rint(levels), 0, 255).astype(np.uint8)
        starts = range(0, len(levels) - _PATCH_FRAMES + 1, _PATCH_FRAMES // 2)
        patches = (np.ascontiguousarray(levels[None, None, at : at + _PATCH_FRAMES]) for at in starts)
        logits = np.array([self._session.run(None, {"audio": patch})[0][0] for patch in patches], float)
        return (0.5 + 0.5 * np.tanh((logits - _LOGIT_ZERO) * _LOGIT_STEP / 2)).mean(axis=0)
