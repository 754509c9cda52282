"""The answers file on a real disk: stale copies, failed writes and other users."""

import codecs
import os
import stat
import tempfile
import traceback
import warnings
from pathlib import Path

import pytest

from dmal_utils.study import InputError, InputWarning
from dmal_utils.study.answers import disk
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.answers.log import AnswerLog

posix = pytest.mark.skipif(os.name != "posix", reason="needs Unix permissions")
ANSWERS = [Answer("outcome", row, 1, row + 0.5, expert="Öz") for row in range(4)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.csv"


@pytest.fixture
def log(make, path):
    log = AnswerLog(make().wording, path)
    log.add(ANSWERS[:2])
    return log


def test_a_stale_copy_loses_neither_answers_nor_undos(log, path):
    stale = path.read_text().replace(",", ";").encode("cp1252")
    log.undo()
    log.add(ANSWERS[2:3])
    path.write_bytes(stale)
    with pytest.warns(InputWarning, match="has lost 2 rows"):
        new = AnswerLog(log.wording, path)
        assert log.current() == new.current() == [ANSWERS[0], ANSWERS[2]]
    assert path.read_bytes() == stale
    new.add(ANSWERS[3:])
    assert "has lost 2 rows" in new.notes[0]
    disk.beside(path, "backup").unlink()
    assert AnswerLog(log.wording, path).current() == [ANSWERS[0], *ANSWERS[2:]]


@pytest.mark.parametrize("replaced", [False, True])
def test_a_deleted_or_replaced_file_starts_afresh_and_the_old_one_is_kept(replaced, log, path):
    old, other = path.read_bytes(), path.with_name("other.csv")
    path.unlink()
    if replaced:
        AnswerLog(log.wording, other).add(ANSWERS[2:3])
        other.rename(path)
    with pytest.warns(InputWarning, match="holds other answers"):
        log.add(ANSWERS[3:])
    assert log.current() == ANSWERS[3 - replaced :]
    assert disk.beside(path, "replaced").read_bytes() == old


def test_without_a_backup_a_running_study_lists_what_was_lost(log, path):
    disk.beside(path, "backup").unlink()
    path.write_text("")
    with pytest.warns(InputWarning, match="y is 0.5 for unit .* y is 1.5 for unit"):
        assert not log.current()


@posix
def test_a_failed_folder_sync_is_no_failed_write(log, path, monkeypatch):
    def files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(5, "Input/output error")

    monkeypatch.setattr(os, "fsync", files_only)
    with pytest.warns(InputWarning, match="was saved, but"):
        log.add(ANSWERS[2:])
    assert AnswerLog(log.wording, path).current() == ANSWERS


@pytest.mark.parametrize("in_place", [False, True])
def test_a_failed_write_records_nothing_and_leaves_nothing(in_place, log, path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = {each: each.read_bytes() for each in path.parent.iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr(disk, "_can_give", lambda _: not in_place)
    with pytest.raises(InputError, match="No space left"):
        log.add(ANSWERS[2:])
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == before
    assert log.current() == ANSWERS[:2]


@posix
@pytest.mark.filterwarnings("ignore::dmal_utils.study.InputWarning")
def test_no_side_file_is_more_readable(log, path, monkeypatch):
    path.write_bytes(path.read_bytes() + b"2,3,torn")
    log.add(ANSWERS[2:3])
    path.chmod(0o600)
    drafts = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: drafts.append(os.fstat(descriptor).st_mode))
    log.add(ANSWERS[3:])
    assert {stat.S_IMODE(mode) for mode in drafts if stat.S_ISREG(mode)} == {0o600}
    modes = {each.suffix: stat.S_IMODE(each.stat().st_mode) for each in path.parent.iterdir()}
    assert modes == dict.fromkeys([".csv", ".backup", ".torn"], 0o600)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can be two users")
@pytest.mark.parametrize("folder_mode", [0o770, 0o1777])
def test_two_users_share_a_file(folder_mode, log):
    owner, colleague, team = 61001, 61002, 61000
    for name in ("ascii", "utf-8-sig"):
        codecs.lookup(name)  # loaded now, in case only root may read Python's own files

    def as_user(user, answer):
        if not (child := os.fork()):
            try:
                os.setgroups([team])
                os.setgid(user)
                os.setuid(user)
                os.umask(0o077)
                warnings.simplefilter("ignore")
                AnswerLog(log.wording, path).add([answer])
                os._exit(0)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "answers.csv"
        os.chown(folder, 0, team)
        os.chmod(folder, folder_mode)
        as_user(owner, ANSWERS[0])
        os.chown(path, owner, team)
        path.chmod(0o660)
        for user, answer in zip((colleague, owner, colleague), ANSWERS[1:], strict=True):
            as_user(user, answer)
            assert (path.stat().st_uid, path.stat().st_gid) == (owner, team)
        assert AnswerLog(log.wording, path).current() == ANSWERS
        assert disk.beside(path, "backup").read_bytes() == path.read_bytes()
        files = [each.stat() for each in Path(folder).iterdir()]
        assert [(each.st_gid, stat.S_IMODE(each.st_mode)) for each in files] == [(team, 0o660)] * 2
