"""Installed outside the checkout. The dependencies are this environment's; seldflow itself is not."""

import os
import subprocess
import sys
import sysconfig
import venv

import pytest
from projects import ROOT, Project, tiny_demo_config

pytestmark = pytest.mark.integration


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_init_and_run_work_from_an_installation(tmp_path, origin):
    if origin == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True)
        [package] = tmp_path.glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}"
    venv.create(home := tmp_path / "environment")
    pip = [sys.executable, "-m", "pip", "--python", home / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", package], check=True)
    # A folder named in a .pth file is searched, but its own .pth files, such as the editable install's, are not.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    def installed(*arguments, cwd):
        return subprocess.check_output(
            [home / "bin" / arguments[0], *arguments[1:]], cwd=cwd, env=environment, text=True
        )

    assert installed("python", "-c", "import seldflow; print(seldflow.__file__)", cwd=tmp_path).startswith(
        str(home)
    )
    installed("seldflow", "init", "d", cwd=tmp_path)
    project = Project(tmp_path / "d")
    project.change(
        training=tiny_demo_config()["training"],
        synthesis={"scenes": 2},
        experiments={"student": {"training": {"steps": 2}}},
    )
    installed("seldflow", "run", "--cores", "2", "all", cwd=project.folder)
    assert project.summary().SELD.notna().sum() == 5
    assert (packages / "seldflow/packaged/profiles/slurm/config.yaml").exists()
