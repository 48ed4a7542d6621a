"""The demo at its real size."""

import os
import random
import shutil
import subprocess

import pytest
from projects import Project, seldflow

pytestmark = pytest.mark.integration


def assert_it_learned(project):
    summary = project.summary()
    assert {"teacher", "student", "student-fusion", "ensemble"} <= set(summary.index)
    assert summary.SELD[summary.validation_SELD.idxmin()] <= 0.35
    assert summary.LE["student-fusion"] < summary.LE["student"]
    assert summary.notes.str.contains("demo models").all()
    assert project.run() == {}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    seldflow("init", folder := tmp_path_factory.mktemp("demo"))
    (project := Project(folder)).run()
    return project


def test_the_demo_learns_and_a_second_run_does_nothing(demo):
    assert_it_learned(demo)


def test_with_shuffled_labels_it_learns_nothing(demo, tmp_path):
    project = demo.copy(tmp_path / "shuffled")
    paths = sorted((project / "data/demo/metadata_dev/dev-train-demo").iterdir())
    random.Random(0).shuffle(paths)
    texts = [path.read_text() for path in paths]
    for path, text in zip(paths, texts[1:] + texts[:1], strict=True):
        path.write_text(text)
    only_teacher = {
        "datasets": [{"path": "data/demo"}],
        "experiments": {"teacher": {"data": {"scenes": False}}},
    }
    project.write(project.config | only_teacher | {"compare": None})
    project.run()
    assert project.summary().SELD["teacher"] > 0.7


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_renders_alone_in_a_browser(demo, tmp_path):
    probe = """<script>addEventListener("load", () => { document.title = [
        [...document.images].filter(image => image.naturalWidth > 300).length, document.images.length,
        document.querySelectorAll("#summary tbody tr").length, document.querySelectorAll("#comparison tbody tr").length,
        document.querySelectorAll(".yield tbody tr").length, performance.getEntriesByType("resource").length,
        document.documentElement.scrollWidth <= innerWidth].join(" ") })</script>"""
    (tmp_path / "report.html").write_text((demo / "results/report.html").read_text() + probe)
    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    quiet += ["--disable-component-update", "--disable-sync", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = ["chromium", "--headless", *quiet, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    page = subprocess.run(
        [*command, (tmp_path / "report.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    # Seven pictures, all drawn; five experiments, metrics and classes; nothing fetched; nothing too wide.
    assert "<title>7 7 5 5 5 0 true</title>" in page.stdout
    assert f"{demo.summary().SELD['teacher']:.3f}" in page.stdout
