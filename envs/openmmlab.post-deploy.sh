#!/usr/bin/env bash
# mmpose's declared dependencies include one that no longer builds, and that inference does not need.
set -euo pipefail
"$CONDA_PREFIX/bin/python" -I -m pip install --quiet --no-deps mmpose==1.3.2 xtcocotools==1.14.3 json_tricks munkres
"$CONDA_PREFIX/bin/python" -I -W ignore -c "import mmdet.apis, mmpose.apis"
