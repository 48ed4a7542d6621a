"""Nothing below a folder is passed over."""

import os

import pytest

from seldflow.errors import SeldflowError
from seldflow.files.listing import AUDIO_SUFFIXES, VIDEO_SUFFIXES, list_files, list_other_files


def test_links_are_followed_and_litter_is_not(tmp_path):
    for name in ("d/b.CAF", "d/a.amb", "d/v.m4v", "d/notes", "d/._a.wav", "d/lost+found/c.wav", "disk/c.m4a"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for name in ("one", "two"):
        (tmp_path / "d" / name).symlink_to(tmp_path / "disk")
    folder, suffixes = tmp_path / "d", AUDIO_SUFFIXES | VIDEO_SUFFIXES
    assert list_files(folder, suffixes) == [
        folder / n for n in ("a.amb", "b.CAF", "v.m4v", "one/c.m4a", "two/c.m4a")
    ]
    assert list_other_files(folder, suffixes) == [folder / "notes"]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("/unmounted/disk", "is a link to /unmounted/disk"),
        ("..", "leads back"),
        ("link", "is a link to link"),
    ],
)
def test_a_link_that_leads_nowhere_is_named(tmp_path, target, message):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/link").symlink_to(target)
    with pytest.raises(SeldflowError, match=f"sub/link: {message}"):
        list_files(tmp_path, {".wav"})


def test_an_unreadable_folder_is_named(tmp_path, monkeypatch):
    (locked := tmp_path / "locked").mkdir()
    scandir = os.scandir

    def refusing(path):  # permissions do not bind root
        if path == locked:
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    with pytest.raises(SeldflowError, match="locked: cannot be listed"):
        list_files(tmp_path, {".wav"})
