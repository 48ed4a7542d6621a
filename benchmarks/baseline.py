"""Drives the official 2023 baseline in the checkout that SELDFLOW_BASELINE_2023 names."""

import os
import sys
import types

from benchmarks.harness import best

CHECKOUT = os.environ.get("SELDFLOW_BASELINE_2023")
NAME = "2023 baseline"


def _parameters(kind, **others):
    import numpy

    # It uses names that NumPy has dropped, and imports a debugger that it never calls.
    vars(numpy).update(int=int, float=float)
    sys.modules["IPython"] = types.SimpleNamespace(embed=None, get_ipython=lambda: None, version_info=(9, 0))
    sys.path.insert(0, CHECKOUT)
    import parameters

    return parameters.get_params({"foa-iv": "3", "mic-gcc": "6", "salsa-lite": "7"}[kind]) | others


def features(path, kind, repeats):
    import numpy
    import soundfile

    settings = _parameters(kind)
    from cls_feature_class import FeatureClass

    extractor, samples = FeatureClass(settings), soundfile.info(path).frames
    extractor._filewise_frames[os.path.basename(path).split(".")[0]] = [samples // 480, samples // 2400]  # noqa: PTH119
    numpy.save = lambda *_: None  # ours is timed without writing, too
    return best(lambda: extractor.extract_file_feature((0, path, None)), repeats)


def whole_extraction(dataset, out):
    settings = _parameters("foa-iv", dataset_dir=dataset, feat_label_dir=out)
    from cls_feature_class import FeatureClass

    extractor = FeatureClass(settings)
    extractor.extract_all_feature()
    extractor.preprocess_features()
    extractor.extract_all_labels()
    return 0


def score(predictions, references, jackknife):
    settings = _parameters("foa-iv")
    from cls_compute_seld_results import ComputeSELDResults

    return best(lambda: ComputeSELDResults(settings, references).get_SELD_Results(predictions, jackknife), 1)
