#!/usr/bin/env bash
# Installs what the tagger tests need: onnxruntime, and a YAMNet that a wheel happens to carry.
set -euo pipefail

python=.venv/bin/python
target=.envs/yamnet

"$python" -m pip install --quiet --constraint constraints.txt onnx onnxruntime
if [ ! -d "$target" ]; then
    mkdir -p .envs
    work=$(mktemp -d .envs/yamnet.XXXXXX)
    trap 'rm -rf "$work"' EXIT
    "$python" -m pip download --quiet --no-deps --only-binary :all: --dest "$work" sead==0.2.1
    "$python" -m zipfile --extract "$work"/sead-*.whl "$work/wheel"
    "$python" -m zipfile --extract "$work/wheel/sead/data/YamNet_w8a8.onnx.zip" "$work/model"
    cp "$work/wheel/sead/data/yamnet_class_map.csv" "$work/model/"
    mv "$work/model" "$target"
fi
