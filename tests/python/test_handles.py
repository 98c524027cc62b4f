"""The handle on a model, the displays, and CSV paths."""

import gzip
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import pandas as pd
import pytest

import linserve
from harness import PENGUINS, Server


def test_a_handle_stays_on_its_version(
    client: linserve.Client, name: str, penguins: pd.DataFrame
) -> None:
    first = client.train(name, penguins, target="species", lambda_=0.01)
    expected = client.predict_proba(name, penguins)
    model = client.model(name)
    client.train(name, penguins, target="species", lambda_=100)
    assert type(first) is linserve.messages.ModelInfo
    assert repr(model) == f"linserve.Model('{name}@1')"
    assert model.predict_proba(penguins).equals(expected)
    assert model.predict(penguins).equals(client.predict(first, penguins))
    assert model.evaluate(penguins) == client.evaluate(first, penguins)
    assert model.coefficients().equals(client.coefficients(first))


def test_registry_calls_take_what_train_returned(
    client: linserve.Client, name: str, penguins: pd.DataFrame, tmp_path: Path
) -> None:
    old, new = (client.train(name, penguins, target="year", lambda_=x) for x in (1, 2))
    client.set_alias(old, "live")
    client.set_alias(name, "live", old, candidate=new, share=0.5, expect=old)
    assert client.list_aliases(new)["live"].candidate_version == 2
    client.rollback_alias(old, "live", expect=old)
    assert len(client.list_alias_moves(old, "live")) == 3
    client.delete_alias(old, "live")
    client.export_model(old, tmp_path / "old")
    other = client.import_model(f"{name}2", tmp_path / "old")
    with pytest.raises(linserve.InvalidArgumentError, match="is not a version of"):
        client.set_alias(name, "live", other)
    assert client.delete_model(client.list_models(new)[0]) == [1]
    assert client.delete_model(new, all_versions=True) == [2]
    with pytest.raises(linserve.InvalidArgumentError, match="the model is a DataFrame"):
        client.predict(penguins, name)  # type: ignore[arg-type]


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.tags.add(tag)

    def handle_data(self, data: str) -> None:
        self.text += data


def test_displays_are_short_and_keep_text_as_text(
    client: linserve.Client, name: str, penguins: pd.DataFrame
) -> None:
    odd = "<img src=x onerror=alert(1)>&amp;"
    frame = penguins.replace({"species": {"Adelie": odd}}).rename(columns={"island": odd})
    frame = frame.assign(**{f"x{i}": penguins.year * i for i in range(1, 40)})
    trained = client.train(name, frame, target="species", lambda_=0.1)
    evaluation = client.evaluate(trained, frame)
    shown: Any
    for shown in (trained, client.model(trained), evaluation):
        html = shown._repr_html_()
        assert len(html) < 4000
        assert Page(html).tags == {"div", "b", "p", "table", "tr", "th", "td"}
        assert odd in Page(html).text
    assert trained.to_frame()["input"].tolist() == list(frame.columns[1:])
    figures = evaluation.to_frame().set_index(["metric", "subject"])
    assert figures.loc[("accuracy", ""), "value"] == evaluation.evaluation.classification.accuracy
    assert figures.loc[("accuracy", ""), "baseline"] == pytest.approx(152 / 344)
    assert figures.loc[("support", odd), "value"] == 152
    assert "schema {" in str(trained)


def test_a_csv_path_gives_the_command_lines_model_however_it_was_saved(
    server: Server, client: linserve.Client, name: str, penguins: pd.DataFrame, tmp_path: Path
) -> None:
    frame = penguins.assign(
        code=["01", "02", "10", "11"] * 86,
        tagged=pd.array(["True", "False", None, "True"] * 86),
        kind=["None", "Some"] * 172,
        day=pd.date_range("2020-01-01", periods=344).strftime("%Y-%m-%d"),
    )
    frame.to_csv(clean := tmp_path / "clean.csv", index=False)
    server.cli("train", name, clean, "--target", "species", "--lambda", "0.01")
    expected = client.predict_proba(name, frame)
    frame.to_csv(
        tmp_path / "excel.csv", sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n"
    )
    frame.to_csv(tmp_path / "tabs.txt", sep="\t", index=False, na_rep="NA")
    (tmp_path / "spaced.csv").write_text(clean.read_text().replace(",", " , ") + "\n\n")
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress(clean.read_bytes()))
    for path in tmp_path.iterdir():
        model = client.train(name, path, target="species", lambda_=0.01)
        pd.testing.assert_frame_equal(client.predict_proba(model, str(path)), expected, atol=1e-9)
    # The model says that these are codes, where this file alone would not.
    frame[2:4].to_csv(clean, index=False)
    assert (
        client.predict_proba(f"{name}@1", clean).to_numpy().tolist()
        == expected[2:4].to_numpy().tolist()
    )
    assert client.evaluate(name, clean).evaluation.rows == 2
    assert client.train(name, PENGUINS, target="body_mass_g").summary.rows == 342


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x,y\n03/04/2020,1\n05/04/2020,2\n", r"line 2, column 'x'.*\(date_order=\.\.\.\)"),
        (b"x,y\ncaf\xe9,1\n", r"line 2: these bytes are not UTF-8.*\(encoding=\.\.\.\)"),
        (b"x,y\n1,2\n1,2,3\n", "line 3"),
        (b"x,x,y\n1,2,3\n", "line 1: columns 1 .* and 2 .* both match the name 'x'"),
        (b"", "the file is empty"),
    ],
)
def test_a_csv_file_that_could_be_misread_is_refused(
    client: linserve.Client, tmp_path: Path, content: bytes, message: str
) -> None:
    (tmp_path / "f.csv").write_bytes(content)
    with pytest.raises(linserve.InvalidArgumentError, match=message):
        client.train("refused", tmp_path / "f.csv", target="y")
