import pytest

from tests.conftest import command, people, quick_fit  # noqa: F401


@pytest.fixture
def note(record_property):
    """Keep a measured figure for the summary at the end."""
    return lambda text: record_property("measured", text)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("measured")
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for _, text in report.user_properties:
            terminalreporter.write_line(f"{report.head_line}: {text}")
