"""The screens that follow a registry over time."""

from browser import Browser
from site_server import Site


def test_ten_thousand_models(browser: Browser, site: Site, tmp_path):
    folder = tmp_path / "models"
    folder.mkdir()
    (tmp_path / "rows.csv").write_text("x,y\n1,1.5\n2,2.5\n3,4.5\n")
    site.cli("train", "line", tmp_path / "rows.csv", "--target", "y", "--lambda", "0.1")
    site.cli("export", "line", tmp_path / "line.model")
    for i in range(10_000):
        (folder / f"m{i:04}.model").hardlink_to(tmp_path / "line.model")
    with Site(tmp_path, "--models", folder) as large:
        browser.open(large.page())
        assert browser.texts(".tile b")[0] == "10,000"
        browser.click("Next")
        assert [row[0] for row in browser.rows()] == [f"m{i:04}" for i in range(50, 100)]
        assert browser.driver.current_url == large.page("?page=2")
        browser.one("#search").send_keys("m9999")
        browser.click("m9999")
        assert browser.texts("h1") == ["m9999@1"]
