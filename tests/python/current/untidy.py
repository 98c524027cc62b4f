"""Seeded tables, each both as a tidy frame and as a file that a person might have saved."""

import csv
import random
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

ROWS = 120


@dataclass
class Column:
    tidy: list
    written: list
    #: The types that someone might declare for it in a database.
    types: tuple = ("text",)
    flags: list = field(default_factory=list)


def numbers(chance):
    tidy = [round(chance.uniform(1, 3000), 2) for _ in range(ROWS)]
    form = chance.choice(["{}", "{:.3f}", "${:.2f}", "${:,.2f}", "{:.5e}"])
    return Column(tidy, list(map(form.format, tidy)), ("text",) if "$" in form else ("float8",))


def counts(chance):
    tidy = [chance.randint(0, 40) for _ in range(ROWS)]
    return Column(tidy, list(map(str, tidy)), ("bigint", "float4", "text"))


def answers(chance):
    tidy = chance.choices(chance.choice([["Yes", "No"], ["y", "n"], ["T", "F"]]), k=ROWS)
    return Column(tidy, tidy, ("boolean", "text"))


def truths(chance):
    tidy = [chance.random() < 0.5 for _ in range(ROWS)]
    spell = chance.choice([str.upper, str.lower, str])
    return Column(tidy, [spell(str(cell)) for cell in tidy], ("boolean", "text"))


def names(chance):
    tidy = chance.choices(["north", "dark blue", "münchen", "it's", "a,b", "東京"], k=ROWS)
    lowercase = chance.random() < 0.5
    forms = [str, str.title, str.upper] if lowercase else [str, str, " {}".format, "{} ".format]
    written = [chance.choice(forms)(cell) for cell in tidy]
    return Column(tidy, written, flags=["--lowercase"] * lowercase)


def postcodes(chance):
    tidy = chance.choices(["00501", "02134", "10001", "94103"], k=ROWS)
    return Column(tidy, tidy, ("bigint", "text"), ["--categorical"])


def doses(chance):
    tidy = chance.choices([0.1, 0.7, 2.0, 12.5], k=ROWS)
    written = list(map(chance.choice(["{}", "{:g}"]).format, tidy))
    return Column(tidy, written, ("float4", "float8", "text"), ["--categorical"])


def times(chance):
    start = pd.Timestamp("2022-01-01", tz="America/New_York")
    zoned = [start + pd.Timedelta(minutes=chance.randint(0, 1_500_000)) for _ in range(ROWS)]
    forms = {"%Y-%m": "text", "%Y-%m-%d": "date", "%d %b %Y": "date", "%Y-%m-%d %H:%M": "timestamp"}
    if (form := chance.choice([*forms, None, None])) is None:
        return Column(zoned, [time.isoformat() for time in zoned], ("timestamptz", "text"))
    written = [time.strftime(form) for time in zoned]
    return Column(list(pd.to_datetime(written, format=form)), written, (forms[form], "text"))


KINDS = [counts, answers, truths, names, postcodes, doses, times]
TARGETS = [
    (lambda y: y, [[], ["--loss", "quantile"], ["--offset", "extra"], ["--weight", "extra"]]),
    (lambda y: np.exp(y / 3), [["--loss", "gamma"], ["--loss", "poisson", "--exposure", "extra"]]),
    (lambda y: np.where(y > 0, "up", "down"), [[], ["--threshold", "0.3"]]),
    (lambda y: np.array(list("abc"))[np.digitize(y, [-1, 1])], [[], ["--multiclass=one-vs-all"]]),
]


class Case:
    """`tidy` and the file at `path` hold the same rows, which `flags` train a model on."""

    def __init__(self, seed, path):
        chance = random.Random(seed)
        columns = {kind.__name__: kind(chance) for kind in [numbers, *chance.sample(KINDS, 4)]}
        self.flags = ["--target", "y", "--drop", "key"]
        score = np.array([chance.gauss(0, 0.5) for _ in range(ROWS)])
        gap = chance.choice(["", "", "NA", "?"])
        for name, column in columns.items():
            ranks = pd.Series(column.tidy).rank(method="dense", pct=True).to_numpy()
            score += np.sin(5 * ranks + chance.uniform(0, 6))
            self.flags += [word for flag in column.flags for word in (flag, name)]
            if chance.random() < 0.4:
                column.tidy, column.written = list(column.tidy), list(column.written)
                for row in chance.sample(range(ROWS), 9):
                    column.tidy[row], column.written[row] = None, gap
                column.types = ("text",) if gap else column.types

        target, options = chance.choice(TARGETS)
        self.flags += (chosen := chance.choice(options)) + features(chance, list(columns), chosen)
        plain = {"y": target(score - np.median(score)).tolist(), "key": list(range(ROWS))}
        if "extra" in chosen:
            plain["extra"] = [chance.randint(1, 8) / 4 for _ in range(ROWS)]
        columns |= {name: Column(cells, list(map(str, cells))) for name, cells in plain.items()}
        self.tidy = pd.DataFrame({name: column.tidy for name, column in columns.items()})
        self.written = pd.DataFrame({name: column.written for name, column in columns.items()})
        self.path, self.separator = path, chance.choice([",", ",", ";", "|"])
        # With a space after each separator, only text can hold an empty cell.
        padded = chance.random() < 0.3
        self.types = {
            name: "text" if padded else chance.choice(column.types)
            for name, column in columns.items()
        }
        with path.open("w", newline="") as file:
            table = csv.writer(file, delimiter=self.separator, lineterminator="\n")
            table.writerow(columns)
            for first, *rest in self.written.to_numpy().tolist():
                table.writerow([first, *(" " * padded + cell for cell in rest)])


def features(chance, columns, options):
    choices = [[], ["--spline", "numbers"], ["--interact", f"numbers:{chance.choice(columns[1:])}"]]
    if chance.random() < 0.3 and not {"quantile", "--multiclass=one-vs-all"} & set(options):
        return ["--features", "auto"]
    return [*chance.choice(choices), "--lambda", "0.01"]
