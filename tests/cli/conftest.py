import os

import pytest

pytest.register_assert_rewrite("attacks", "containers", "support")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    from support import shared_data  # after its asserts are registered for rewriting

    return shared_data()


def pytest_sessionfinish(session, exitstatus):
    """CTest hides the output of a test that passes, so tell it of skips."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and exitstatus == pytest.ExitCode.OK:
        session.exitstatus = int(os.environ.get("LEAKRANK_SKIP_STATUS", 0))
