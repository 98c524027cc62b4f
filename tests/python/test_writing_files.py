"""A file that the package writes is the old one or the whole new one."""

import errno
import os
import resource
import stat
from pathlib import Path

import pandas as pd
import pytest

import linserve


@pytest.fixture
def model(client: linserve.Client, name: str, penguins: pd.DataFrame) -> linserve.Model:
    return client.model(client.train(name, penguins, target="species", lambda_=0.01))


@pytest.mark.parametrize("old", [{}, {"m.model": b"good" * 1000}], ids=["new", "replacing"])
def test_a_failed_write_changes_nothing(
    model: linserve.Model, tmp_path: Path, old: dict[str, bytes]
) -> None:
    for file, content in old.items():
        (tmp_path / file).write_bytes(content)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(OSError, match=r"m\.model") as failure:
            model.export(tmp_path / "m.model")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == old


def test_a_link_is_followed_and_the_mode_is_kept(model: linserve.Model, tmp_path: Path) -> None:
    target, link = tmp_path / "target", tmp_path / "link"
    link.symlink_to("target")
    model.export(link, json=True)
    (tmp_path / "plain").touch()
    assert target.stat().st_mode == (tmp_path / "plain").stat().st_mode
    target.chmod(0o640)
    model.export(link)
    assert link.is_symlink()
    assert target.read_bytes().startswith(b"LINSERVE")
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_pipe_is_written_to(model: linserve.Model, tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        model.export(tmp_path / "pipe")
        model.export(tmp_path / "file")
        assert pipe.read() == (tmp_path / "file").read_bytes()
    assert (tmp_path / "pipe").is_fifo()
