# The environment of the mmdet and mmpose back ends, for the rule `keypoints` and `seldflow setup-openmmlab`.
# The script beside it adds mmpose without its dependencies, which this format cannot express.
channels:
  - conda-forge
dependencies:
  - python=3.10
  - mmcv=2.1.0  # mmdet 3.3 refuses 2.2
  - mmdet
  - torchvision
  - setuptools<80  # mmengine imports pkg_resources
  - pip
