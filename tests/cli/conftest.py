import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("attacks", "containers", "support")

DEFAULT_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    """The folder of other people's files, which the project does not ship."""
    folder = Path(os.environ.get("LEAKRANK_TEST_DATA", DEFAULT_DATA))
    if not folder.is_dir():
        reason = f"no test data in {folder}; set LEAKRANK_TEST_DATA"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


def pytest_sessionfinish(session, exitstatus):
    """CTest hides the output of a test that passes, so tell it of skips."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and exitstatus == pytest.ExitCode.OK:
        session.exitstatus = int(os.environ.get("LEAKRANK_SKIP_STATUS", 0))
