"""Against a loopback server that answers as Zenodo's REST API is documented to."""

import hashlib
import io
import json
import random
import shutil
import subprocess
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from factories import write_dataset
from projects import Project

from seldflow import SeldflowError
from seldflow.config.datasets import DownloadSettings
from seldflow.recordings.zenodo import fetch_dataset, unpack


class Zenodo(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests[self.path] += 1
        base = f"/api/records/{server.record}"
        name = self.path.removeprefix(f"{base}/files/").removesuffix("/content")
        if self.path == base:
            files = [
                {
                    "key": key,
                    "size": len(data),
                    "checksum": f"md5:{hashlib.md5(data).hexdigest()}",
                    "links": {"self": f"{server.url}{base}/files/{key}/content"},
                }
                for key, data in server.files.items()
            ]
            body = json.dumps(
                {"files": files, "metadata": {"title": "A set", "license": {"id": "mit-license"}}}
            ).encode()
        elif name in server.files:
            body = server.files[name]
        else:
            self.send_error(404)
            return
        fault = server.faults[name].pop(0) if server.faults.get(name) else None
        self.send_response(429 if fault == "busy" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write({"cut": body[:100], "corrupt": body[::-1]}.get(fault, body))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("seldflow.files.download.time.sleep", lambda _: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Zenodo) as server:
        server.url, server.record = f"http://127.0.0.1:{server.server_port}", 7880637
        server.files, server.faults, server.requests = {}, {}, Counter()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def archive(entries):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in entries.items():
            file.writestr(name, data)
    return buffer.getvalue()


def fetch(server, folder):
    fetch_dataset(DownloadSettings(dataset="starss23", path=folder, server=server.url), folder)


def test_the_workflow_downloads_a_dataset_and_goes_on_to_its_features(server, tmp_path):
    raw = write_dataset(tmp_path / "raw")
    for folder in raw.iterdir():
        server.files[f"{folder.name}.zip"] = archive(
            {str(p.relative_to(raw)): p.read_bytes() for p in folder.rglob("*.*")}
        )
    server.files["README.md"] = b"Read me."
    download = {"dataset": "starss23", "path": "data/s", "server": server.url, "skip": ["mic"]}
    project = Project(tmp_path / "project", {"downloads": [download], "datasets": [{"path": "data/s"}]})
    assert len(project.run("features")["audio_features"]) == 6
    assert "Licence: mit-license" in project.output
    assert {path.name for path in (project / "data").glob("*/*")} == {
        "foa_dev",
        "foa_eval",
        "metadata_dev",
        "README.md",
        "SOURCE.txt",
    }
    assert project.run("features") == {}
    assert set(server.requests.values()) == {1}


def test_a_busy_server_and_broken_transfers_are_tried_again(server, tmp_path):
    server.files["a.zip"] = archive({"a/b.txt": (data := random.Random(0).randbytes(5000))})
    server.faults["a.zip"] = ["busy", "cut", "corrupt"]
    fetch(server, tmp_path / "out")
    assert (tmp_path / "out/a/b.txt").read_bytes() == data


def test_a_failed_download_leaves_no_dataset_and_keeps_what_was_whole(server, tmp_path):
    server.files = {"a.zip": archive({"a": "1"}), "b.zip": archive({"b": "2"})}
    server.faults["b.zip"] = ["corrupt"] * 4
    with pytest.raises(SeldflowError, match=r"b\.zip.*does not match md5"):
        fetch(server, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    fetch(server, tmp_path / "out")
    assert server.requests["/api/records/7880637/files/a.zip/content"] == 1
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "..\\escaped", "{}/escaped"])
def test_an_archive_cannot_write_outside_its_folder(server, tmp_path, name):
    server.files["a.zip"] = archive({name.format(tmp_path): "x"})
    with pytest.raises(SeldflowError, match="points outside the folder"):
        fetch(server, tmp_path / "data/out")
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.integration
@pytest.mark.skipif(not shutil.which("zip"), reason="needs Info-ZIP's zip")
@pytest.mark.parametrize("options", [[], ["-fz"]])
def test_a_split_archive_made_by_zip_unpacks(server, tmp_path, options):
    (tmp_path / "DB").mkdir()
    for number in range(3):
        (tmp_path / f"DB/rirs_{number}.mat").write_bytes(
            random.Random(number).randbytes(70_000) + bytes(9000)
        )
    subprocess.run(["zip", "-q", "-r", "-s", "64k", *options, "DB.zip", "DB"], cwd=tmp_path, check=True)
    parts = sorted(tmp_path.glob("DB.z*"))
    assert len(parts) == 4
    server.files = {path.name: path.read_bytes() for path in reversed(parts)}
    fetch(server, tmp_path / "out")
    for path in (tmp_path / "DB").iterdir():
        assert (tmp_path / "out/DB" / path.name).read_bytes() == path.read_bytes()
    with pytest.raises(SeldflowError, match="lacks a part"):
        unpack(parts[:1] + parts[2:], tmp_path / "holed")
