"""Each tutorial's commands run, and print what the page says that they print."""

import os
import re

import pytest

from harness import BIN, Server, code_blocks, data_file, run

TUTORIALS = {
    "churn": "tabular/mlc_churn.csv",
    "credit": "accuracy/credit_g.csv",
    "insurance": "glm/motorcycles.csv",
    "monthly": "tabular/hotel_rates.csv",
    "text": "text/SMSSpamCollection.tsv",
}


def words(line: str) -> list[str | float]:
    """The same for a table on a terminal and in a pipe."""
    pieces = re.findall(r"[^\s,]+", line)
    return [float(one) if re.fullmatch(r"-?[\d.]*\d(e-?\d+)?", one) else one for one in pieces]


@pytest.mark.parametrize("tutorial", TUTORIALS)
def test_a_tutorial_prints_what_it_shows(tutorial, tmp_path):
    data = data_file(TUTORIALS[tutorial])
    (tmp_path / data.name).symlink_to(data)
    page = f"tutorial-{tutorial}.md"
    with Server(tmp_path, "--http-listen", "127.0.0.1:0") as server:
        curl = f"curl --fail-with-body --noproxy '*' {server.logged('http_address')}"
        script = "".join(code_blocks(page, "sh")).replace("curl localhost:8080", curl)
        environment = {"PATH": f"{BIN}:{os.environ['PATH']}", "LINSERVE_SERVER": server.address}
        output = run("bash", "-ec", script, cwd=tmp_path, env=environment)

    printed = [words(line) for line in output.splitlines()]
    for line in filter(None, "".join(code_blocks(page, "text")).splitlines()):
        shown = words(line)
        # A page may leave out the end of a line.
        assert pytest.approx(shown, rel=0.01) in [one[: len(shown)] for one in printed], output
    if tutorial == "churn":
        assert '"labels":["yes"]' in output
        assert '"reasons":["number_customer_service_calls"]' in output
