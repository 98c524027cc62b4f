"""Tokens, the page's policy, and pages of other origins."""

import secrets
from urllib.request import Request, urlopen

from selenium.webdriver.common.keys import Keys

from browser import REBOUND, Browser, in_both_browsers
from harness import PENGUINS
from site_server import Site

LIST_MODELS = "/linserve.v1.ModelService/ListModels"


def status_of(browser: Browser, address: str, method: str = "GET") -> int:
    """What the open page gets for a request. It is 0 where the browser withholds the reply."""
    return browser.driver.execute_async_script(
        """const [address, method, done] = arguments;
           fetch(address, {method, headers: {"Content-Type": "application/json"}})
               .then((reply) => done(reply.status), () => done(0));""",
        address,
        method,
    )


def test_a_token_is_asked_for_and_stays_out_of_addresses_and_logs(browser: Browser, tmp_path):
    admin, reader = secrets.token_hex(16), secrets.token_hex(16)
    (tmp_path / "tokens").write_text(f"admin {admin}\npredict {reader}\n")
    with Site(tmp_path, "--tokens", tmp_path / "tokens", "--log-level", "debug") as site:
        site.cli("--token", admin, "train", "m", PENGUINS, "--target", "species", "--lambda", "1")
        browser.open(site.page("models/m/1/predict"))
        assert browser.texts("h1") == ["This server needs a token"]
        browser.press("not-the-right-token", Keys.ENTER)
        assert browser.texts(".error") == ["The server did not accept that token."]
        browser.press(reader, Keys.ENTER)
        browser.reload()
        browser.click("Predict")
        assert "Bearer $LINSERVE_TOKEN" in browser.texts("pre")[0]
        addresses = browser.script("return performance.getEntries().map(({name}) => name).join()")
        lasting = browser.script("return JSON.stringify([localStorage, document.cookie])")
        for place in (addresses, lasting, browser.driver.current_url, browser.driver.page_source):
            assert reader not in place
        browser.click("Forget the token")
        browser.reload()
        assert browser.texts("h1") == ["This server needs a token"]
    assert reader not in (tmp_path / "log").read_text()


def test_the_page_can_neither_delete_or_edit_nor_leave_the_server(browser: Browser, site: Site):
    browser.open(site.page())
    assert status_of(browser, LIST_MODELS, "POST") == 200
    assert status_of(browser, "/linserve.v1.ModelService/DeleteModel", "POST") == 403
    for path in ("/csv/species/edit", "/csv/species/label", "/csv/train/edit"):
        assert status_of(browser, path, "POST") == 403
    assert status_of(browser, f"http://{REBOUND}:{site.port}/healthz") == 0
    assert "Trusted" in browser.script(
        "try { document.body.innerHTML = '<b>'; } catch (error) { return error.message; }"
    )
    assert any("connect-src" in complaint for complaint in browser.complaints())


def test_pages_of_other_origins_are_shut_out(browser: Browser, site: Site, tmp_path):
    # Only a listener on every address lets programs call it by any name. It holds no model.
    with Site(tmp_path, "--no-auth", host="0.0.0.0") as open_site:
        for server in (site, open_site):
            browser.driver.get(f"http://{REBOUND}:{server.port}/healthz")
            assert status_of(browser, "/healthz") == 200
            for path in ("/metrics", "/v2", "/v2/models/species", "/ui/"):
                assert status_of(browser, path) == 403
            assert status_of(browser, LIST_MODELS, "POST") == 403
            assert status_of(browser, server.origin + LIST_MODELS, "POST") == 0
        with urlopen(Request(f"{open_site.origin}/metrics", headers={"Host": "linserve"})) as page:
            assert page.status == 200
    assert all("CORS" in complaint for complaint in browser.complaints())


@in_both_browsers
def test_another_sites_page_cannot_train(browser: Browser, site: Site, tmp_path):
    # A browser sends such a request without asking the server first.
    send = """const [address, body, done] = arguments;
              fetch(address, {method: "POST", mode: "no-cors", body}).finally(done);"""
    with Site(tmp_path) as target:
        address = f"{target.origin}/csv/m/train?target=species&lambda=1"
        for page, versions in ((site, 0), (target, 1)):
            browser.driver.get(f"{page.origin}/healthz")
            browser.driver.execute_async_script(send, address, PENGUINS.read_text())
            assert len(target.post("ListModels", {}).get("models", [])) == versions
    assert '"code":"PERMISSION_DENIED"' in (tmp_path / "log").read_text()


def test_a_token_sees_its_own_models_and_what_its_role_may_do(browser: Browser, tmp_path):
    lines = ("admin {} name=ann", "train {} name=bo models=risk-*", "monitor {} models=risk-*")
    admin, trainer, reader = tokens = [secrets.token_hex(16) for _ in lines]
    (tmp_path / "tokens").write_text("\n".join(map(str.format, lines, tokens)))
    with Site(tmp_path, "--tokens", tmp_path / "tokens") as site:
        for name in ("risk-a", "price"):
            site.cli("--token", admin, "train", name, PENGUINS, "--target=year", "--loss=poisson")
        site.cli("--token", admin, "combine", "risk-b", "risk-a", "price")
        site.cli("--token", admin, "protect", "risk-a@default", "--reason", "audited")

        browser.open(site.page())
        browser.press(reader, Keys.ENTER)
        assert [row[0] for row in browser.rows()] == ["risk-a", "risk-b"]
        assert "Train a model" not in browser.texts("a")
        browser.click("risk-b")
        assert "risk-a@1 × a model that this token may not see" in browser.texts("dd")  # noqa: RUF001
        assert "Predict a file" not in browser.texts("a")
        browser.open(site.page("models/price"))
        assert browser.texts("h1") == ["Not found"]
        browser.open(site.page("train"))
        assert browser.texts(".error") == [
            "Training needs the role train, and the token has monitor."
        ]

        browser.click("Forget the token")
        browser.press(trainer, Keys.ENTER)
        browser.drop(PENGUINS)
        browser.shows("#target option", "species")
        browser.press("species")
        browser.click("Train")
        browser.shows(".error", "'penguins' is outside the token's scope")
        browser.one("#serve").click()
        browser.retype(browser.one("#name"), "risk-a", Keys.ENTER)
        browser.shows("h1", "risk-a@2")
        assert any("protected" in warning for warning in browser.texts(".warning"))
        browser.click("risk-a")
        *_, alias, trained, protected, _ = browser.rows()
        assert alias == ["default protected", "version 1"]
        assert trained[2:] == ["version 2", "training", "", "bo", ""]
        assert protected[3:] == ["protected", "", "ann", "audited"]
