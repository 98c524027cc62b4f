"""A pytest plugin that fails a run in which a test was skipped."""

import sys

import pytest


def pytest_sessionfinish(session: pytest.Session) -> None:
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    for report in reporter.stats.get("skipped", []) if reporter else []:
        # Debian lacks some optional libraries. The run with current ones must have them all.
        if sys.prefix == "/usr" and "could not import" in str(report.longrepr):
            continue
        print(f"\nSkipped, which CI does not allow: {report.nodeid}: {report.longrepr}")
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
