# The main environment, for those who prefer conda to `make demo`'s .venv: conda env create -f envs/seldflow.yaml
name: seldflow
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint ../constraints.txt
      - --editable ..
