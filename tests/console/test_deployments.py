"""The console behind nginx under a path, and over TLS."""

import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selenium.webdriver.support.select import Select

from browser import Browser, in_both_browsers, program
from harness import PENGUINS, eventually, run
from site_server import Site

NGINX = """
daemon off;
master_process off;
user USER;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi;
  scgi_temp_path scgi;
  server {
    listen 127.0.0.1:PORT;
    location /tools/models/ {
      proxy_pass ORIGIN/;
      proxy_set_header Host $http_host;
      client_max_body_size 100k;
    }
  }
}
"""


@contextmanager
def nginx(site: Site, folder: Path) -> Iterator[str]:
    """Gives the address under which it serves the site."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = NGINX.replace("PORT", str(port)).replace("ORIGIN", site.origin)
    settings = settings.replace("USER", f"{folder.owner()} {folder.group()}")
    (folder / "nginx.conf").write_text(settings)
    command = [program("nginx"), "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            assert eventually((folder / "nginx.pid").exists)  # it listens by then
            yield f"http://127.0.0.1:{port}/tools/models"
        finally:
            process.terminate()


def train_and_predict(browser: Browser, base: str) -> str:
    """Goes from an empty registry to a file of predictions."""
    browser.open(f"{base}/ui")
    assert f"curl '{base}/csv/" in browser.texts("pre")[0]
    browser.drop(PENGUINS)
    browser.shows("#target option", "species")
    Select(browser.one("#target")).select_by_value("species")
    browser.click("Train")
    browser.shows("h1", "penguins@1")
    assert browser.driver.current_url == f"{base}/ui/#/models/penguins/1"
    browser.click("Try a row")
    browser.click("Predict")
    assert f"curl '{base}/linserve.v1.ModelService/Predict'" in browser.texts("pre")[0]
    browser.drop(PENGUINS)
    browser.shows("button", "Download the predictions")
    browser.click("Download the predictions")
    return browser.downloaded("penguins-predictions.csv")


@in_both_browsers
def test_behind_nginx_under_a_path(browser: Browser, tmp_path):
    (tmp_path / "large.csv").write_text(PENGUINS.read_text() * 8)
    with Site(tmp_path) as site, nginx(site, tmp_path) as base:
        assert train_and_predict(browser, base) == site.cli("predict", "penguins", PENGUINS)
        browser.drop(tmp_path / "large.csv")
        browser.shows(".error", "answered 413: the file is larger than it allows")


@in_both_browsers
def test_over_tls(browser: Browser, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subject = ("-subj", "/CN=linserve", "-addext", "subjectAltName=IP:127.0.0.1")
    files = ("-keyout", key, "-out", certificate)
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files)
    with Site(tmp_path, "--tls-cert", certificate, "--tls-key", key) as site:
        downloaded = train_and_predict(browser, f"https://127.0.0.1:{site.port}")
        assert downloaded == site.cli("--ca-cert", certificate, "predict", "penguins", PENGUINS)
