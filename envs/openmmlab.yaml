# The environment of the mmdet and mmpose back ends. `seldflow setup-openmmlab` creates it and then adds
# mmpose with `pip install --no-deps`, which this format cannot express.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - mmcv=2.1.0  # mmdet 3.3 refuses 2.2
  - mmdet
  - torchvision
  - setuptools<80  # mmengine imports pkg_resources
  - pip
