"""Saving changes a file's contents, and nothing else about it."""

import errno
import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import pytest

import duality
from duality.report.output.saving import require_writable, write_atomically
from duality.runtime import files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="POSIX permissions")


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "old.txt").write_text("old text")
    return path


@pytest.fixture(scope="module")
def problem():
    x = cp.Variable(2)
    return cp.Problem(cp.Minimize(cp.sum(x)), [x >= 1, x <= 2])


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o666, 0o755])
def test_the_mode_is_kept_and_the_draft_is_never_more_open(old, wanted, monkeypatch):
    old.chmod(wanted)
    seen, make_alike = [], files._make_alike
    monkeypatch.setattr(files, "_make_alike", lambda *a: seen.append(mode(a[0])) or make_alike(*a))
    write_atomically(old, "new")
    assert (old.read_text(), mode(old), seen) == ("new", wanted, [0o600])
    assert [*old.parent.iterdir()] == [old]


@pytest.mark.parametrize("may_chown", [True, False])
def test_the_owner_is_kept(old, may_chown, monkeypatch):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown(old, 1234, 4321)

    def refuse(*_):
        raise PermissionError

    if not may_chown:
        monkeypatch.setattr(os, "chown", refuse)
    write_atomically(old, "new")
    assert (old.read_text(), old.stat().st_uid, old.stat().st_gid) == ("new", 1234, 4321)


def test_extended_attributes_are_kept(old):
    try:
        os.setxattr(old, "user.origin", b"lab")
    except OSError:
        pytest.skip("the file system has no extended attributes")
    write_atomically(old, "new")
    assert os.getxattr(old, "user.origin") == b"lab"


def test_a_read_only_file_is_refused(old, problem):
    old.chmod(0o444)
    (link := old.with_name("link.txt")).symlink_to(old)
    for refused in (
        lambda: require_writable(old),
        lambda: write_atomically(link, "new"),
        lambda: duality.prove(problem).save(old),
        lambda: duality.compare(problem, "HIGHS", results=old),
    ):
        with pytest.raises(duality.DualityError, match="read-only"):
            refused()
    assert (old.read_text(), mode(old)) == ("old text", 0o444)


def test_links_stay_links(old):
    soft, dangling, hard, target = (old.with_name(f"{name}.txt") for name in "abcd")
    soft.symlink_to(old.name)
    dangling.symlink_to(target.name)
    write_atomically(soft, "soft")
    write_atomically(dangling, "made")
    assert soft.is_symlink() and dangling.is_symlink()
    assert (old.read_text(), target.read_text()) == ("soft", "made")
    hard.hardlink_to(old)
    write_atomically(hard, "h")
    assert old.read_text() == "h" and hard.samefile(old)


@pytest.mark.parametrize(("target", "words"), [("a.txt", "symbolic"), ("no/b.txt", "no folder")])
def test_a_link_that_leads_nowhere_is_refused(tmp_path, target, words):
    (link := tmp_path / "a.txt").symlink_to(target)
    with pytest.raises(duality.DualityError, match=words):
        require_writable(link)


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_full_disk_loses_nothing(old, is_linked, monkeypatch):
    if is_linked:
        old.with_name("twin.txt").hardlink_to(old)

    def full(_):
        raise OSError(errno.ENOSPC, "the disk is full")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(duality.DualityError, match="the disk is full"):
        write_atomically(old, "a longer new text")
    assert old.read_text() == "old text" and len([*old.parent.iterdir()]) == 1 + is_linked


def test_a_named_pipe_is_written_to(tmp_path, monkeypatch):
    os.mkfifo(pipe := tmp_path / "pipe.txt")
    with ThreadPoolExecutor(1) as pool:
        heard = pool.submit(pipe.read_text)
        write_atomically(pipe, "x" * 200_000)
    assert heard.result() == "x" * 200_000 and pipe.is_fifo()
    monkeypatch.setattr(files, "_PATIENCE", 0.0)
    with pytest.raises(duality.DualityError, match="nothing is reading"):
        write_atomically(pipe, "unheard")


def test_figures_follow_their_document(tmp_path, problem):
    report, page, figure = duality.verify(problem), tmp_path / "r.md", tmp_path / "r-figure-1.svg"
    page.touch(0o600)
    report.save(page)
    assert mode(figure) == 0o600
    page.write_text("old")
    figure.chmod(0o400)
    with pytest.raises(duality.DualityError, match="read-only"):
        report.save(page)
    assert page.read_text() == "old"
