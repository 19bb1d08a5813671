import pytest
from playwright.sync_api import expect

from benchmark_ops.report.page.document import build_report
from benchmark_ops.storage.folder_store import FolderStore
from tests.report.season import write_season


@pytest.fixture(scope="session")
def season(tmp_path_factory):
    folder = tmp_path_factory.mktemp("season")
    write_season(store := FolderStore(folder), nights=35)
    (folder / "report.html").write_text(build_report(store))
    return (folder / "report.html").as_uri()


@pytest.fixture
def page(browser):
    """Any console error, and any request for more than the file itself, fails the test."""
    page, faults = browser.new_page(), []
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda it: it.url.startswith(("file:", "blob:")) or faults.append(it.url))
    yield page
    expect(page.locator("main[aria-busy]")).to_have_count(0)
    page.close()
    assert faults == []
