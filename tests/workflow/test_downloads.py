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
from pathlib import Path

import pytest
from factories import write_dataset
from projects import Project

from seldflow import SeldflowError, __version__
from seldflow.config.datasets import DownloadSettings
from seldflow.files.archives import unpack
from seldflow.recordings.zenodo import fetch_dataset


class Zenodo(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests[self.path] += 1
        server.agents.add(self.headers["User-Agent"])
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
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.has_ranges else 0
        if start >= len(body):
            self.send_error(416)
            return
        self.send_response(429 if fault == "busy" else 206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        self.send_header("Content-Length", str(len(body := body[start:])))
        self.send_header("Retry-After", "0")
        self.end_headers()
        body = {"cut": body[: 1 << 16], "corrupt": body[::-1], "busy": b""}.get(fault, body)
        server.sent[name] += len(body)
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("seldflow.files.download.time.sleep", lambda _: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Zenodo) as server:
        server.url, server.record = f"http://127.0.0.1:{server.server_port}", 7880637
        server.files, server.faults, server.requests = {}, {}, Counter()
        server.agents, server.sent, server.has_ranges = set(), Counter(), True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def archive(entries):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in entries.items():
            file.writestr(name, data, zipfile.ZIP_DEFLATED)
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


@pytest.mark.parametrize("has_ranges", [False, True])
def test_a_busy_server_and_broken_transfers_are_tried_again(server, tmp_path, has_ranges):
    server.files["a.zip"] = archive({"a/b.txt": (data := random.Random(0).randbytes(200_000))})
    server.faults["a.zip"], server.has_ranges = ["busy", "cut", "corrupt"], has_ranges
    fetch(server, tmp_path / "out")
    assert (tmp_path / "out/a/b.txt").read_bytes() == data
    assert server.agents == {f"seldflow/{__version__}"}


def test_a_broken_transfer_goes_on_where_it_was_also_in_the_next_run(server, tmp_path):
    server.files["a.zip"] = archive({"a": (data := random.Random(0).randbytes(600_000))})
    server.faults["a.zip"] = ["cut"] * 6 + ["busy"] * 3
    with pytest.raises(SeldflowError, match="429"):
        fetch(server, tmp_path / "out")
    fetch(server, tmp_path / "out")
    assert (tmp_path / "out/a").read_bytes() == data
    assert server.sent["a.zip"] == len(server.files["a.zip"])


def test_files_placed_by_hand_need_no_server_once_their_checksums_agree(server, tmp_path):
    server.files = {"a.zip": archive({"a": "1"}), "b.zip": archive({"b": "2"})}
    server.faults["a.zip"] = ["busy"] * 4
    with pytest.raises(SeldflowError, match="save it as") as failure:
        fetch(server, tmp_path / "out")
    place = Path(str(failure.value).rpartition("save it as ")[2].removesuffix("."))
    server.record = "withdrawn"
    place.write_bytes(server.files["b.zip"])
    with pytest.raises(SeldflowError, match=r"a\.zip: does not match"):
        fetch(server, tmp_path / "out")
    place.write_bytes(server.files["a.zip"])
    (tmp_path / "b.zip").write_bytes(server.files["b.zip"])
    fetch(server, tmp_path / "out")
    assert [(tmp_path / "out" / name).read_text() for name in "ab"] == ["1", "2"]
    assert (tmp_path / "b.zip").exists()


def test_starss22_is_the_release_with_the_evaluation_set(server, tmp_path):
    server.record, server.files = 6600531, {"foa_eval.zip": archive({"a": "1"})}
    fetch_dataset(DownloadSettings(dataset="starss22", path=tmp_path, server=server.url), tmp_path / "out")
    assert "records/6600531" in (tmp_path / "out/SOURCE.txt").read_text()


class Pipe(io.BytesIO):
    def seek(self, *arguments):
        raise OSError


@pytest.mark.parametrize(
    "method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
)
@pytest.mark.parametrize(
    ("medium", "zip64", "prefix"), [(Pipe, False, b""), (Pipe, True, b""), (io.BytesIO, True, b"#!/bin/sh")]
)
def test_every_form_of_zip_unpacks(tmp_path, method, medium, zip64, prefix):
    entries = {"d/é.txt": b"PK\x07\x08" * 99, "empty": b""}
    with zipfile.ZipFile(buffer := medium(), "w", method) as file:
        file.comment = b"A comment"
        file.writestr("folder/", b"")
        for name, data in entries.items():
            with file.open(name, "w", force_zip64=zip64) as entry:
                entry.write(data)
    (tmp_path / "a.zip").write_bytes(prefix + buffer.getvalue())
    unpack([tmp_path / "a.zip"], tmp_path / "out")
    assert {name: (tmp_path / "out" / name).read_bytes() for name in entries} == entries
    assert (tmp_path / "out/folder").is_dir()


def test_deflate64_and_names_in_older_encodings_unpack_and_damage_is_noticed(tmp_path):
    # A Deflate stream without long matches is a Deflate64 stream too, so only the method's number differs.
    data = archive({zipfile.ZipInfo("X"): "abc", zipfile.ZipInfo("YY"): "def"}).replace(
        b"\x14\0\0\0\x08\0", b"\x14\0\0\0\x09\0"
    )
    data = data.replace(b"\0X", b"\0" + "ü".encode("cp437")).replace(b"\0YY", b"\0" + "é".encode())
    (path := tmp_path / "a.zip").write_bytes(data)
    assert [entry.compress_type for entry in zipfile.ZipFile(path).infolist()] == [9, 9]
    unpack([path], tmp_path / "out")
    assert [(tmp_path / "out" / name).read_text() for name in "üé"] == ["abc", "def"]
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("a", "right")
    path.write_bytes(path.read_bytes().replace(b"right", b"wrong"))
    with pytest.raises(SeldflowError, match=r"a\.zip: is damaged"):
        unpack([path], tmp_path / "out")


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
@pytest.mark.parametrize("options", [[], ["-fz"], ["-0"]])
def test_a_split_archive_made_by_zip_unpacks(server, tmp_path, options):
    (tmp_path / "DB").mkdir()
    for number in range(3):
        (tmp_path / f"DB/rirs_{number}.mat").write_bytes(
            random.Random(number).randbytes(70_000) + bytes(9000)
        )
    (tmp_path / "DB/empty").touch()
    subprocess.run(["zip", "-q", "-r", "-s", "64k", *options, "DB.zip", "DB"], cwd=tmp_path, check=True)
    parts = sorted(tmp_path.glob("DB.z*"))
    assert len(parts) == 4
    server.files = {path.name: path.read_bytes() for path in reversed(parts)}
    fetch(server, tmp_path / "out")
    for path in (tmp_path / "DB").iterdir():
        assert (tmp_path / "out/DB" / path.name).read_bytes() == path.read_bytes()
    with pytest.raises(SeldflowError, match="lacks a part"):
        unpack(parts[:1] + parts[2:], tmp_path / "holed")
