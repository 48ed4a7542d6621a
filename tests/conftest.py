import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def reference_data():
    """Public data and the official tools' results on it."""
    folder = Path(os.environ.get("SELDFLOW_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no reference data in {folder}; set SELDFLOW_REFERENCE_DATA")
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """Commands note there which files they wrote."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs everything that tests need, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI") and "gpu" not in item.keywords:
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A tiny project with every branch, after one run. Tests that change it take `project`."""
    from projects import Project, TinyDemo, tiny_demo_config

    project = Project(tmp_path_factory.mktemp("built") / "project", tiny_demo_config())
    TinyDemo().write(project / "data/demo")
    project.made = project.run()
    return project


@pytest.fixture
def project(built, tmp_path):
    return built.copy(tmp_path / "it's a {copy} é")


@pytest.fixture(scope="session")
def built_small(tmp_path_factory):
    """Two experiments on audio alone, after one run. Tests that change it take `small`."""
    from projects import small_project

    experiments = {"a": {}, "b": {"training": {"steps": 2}}}
    project = small_project(tmp_path_factory.mktemp("small") / "project", experiments=experiments)
    project.run()
    return project


@pytest.fixture
def small(built_small, tmp_path):
    return built_small.copy(tmp_path / "small")
