import os

from dmal_utils.compiled import _forget_stale_code


def test_stale_code_is_forgotten_even_if_another_worker_is_doing_the_same(tmp_path):
    cache = tmp_path / "__pycache__"
    cache.mkdir()
    for path, time in ((cache / "old.nbi", 1), (tmp_path / "a.py", 2), (cache / "new.nbi", 3)):
        path.touch()
        os.utime(path, (time, time))
    (cache / "gone.nbi").symlink_to("nowhere")  # listed, but no longer there
    _forget_stale_code(tmp_path)
    assert not (cache / "old.nbi").exists()
    assert (cache / "new.nbi").exists()
