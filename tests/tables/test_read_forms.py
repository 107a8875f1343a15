"""One seeded table, saved in every way that people save it, reads back the same."""

import contextlib
import csv
import gzip
import io
import random
import zipfile
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from csloss import InputError, InputWarning
from csloss.names import label_key
from csloss.tables import ReadOptions, read_batches, read_table, typed_frame

pytestmark = pytest.mark.filterwarnings("ignore:reading .* as (cp1252|utf_16) text")

NAMES = ["card id", "Amount", "rate", "day", "country", "Class"]
CHOICES = {
    "delimiter": [";", "\t", " ", "|"],
    "decimal": [","],
    "thousands": ["mark", " ", "\u00a0", "'"],
    "currency": ["${}", "{} €", "£ {}", "EUR {}"],
    "negative": ["({})", "{}-"],
    "percent": [True],
    "dates": [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%Y/%m/%d", "%d-%b-%y", "%d %B %Y"),
        *("%b %d, %Y", "%A, %B %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
    ],
    "labels": [("No", "Yes"), ("FALSE", "TRUE"), (" false", "true ")],
    "respell": [str.upper, lambda name: f" {name.replace(' ', '  ')} "],
    "encoding": ["utf-8-sig", "utf-16", "cp1252"],
    "line_end": ["\r\n", "\r"],
    "quoting": [csv.QUOTE_ALL],
    "blank_rows": [True],
    "title": [True],
    "totals": ["Total", ""],
    "packing": ["gz", "zip"],
}


@dataclass(frozen=True)
class Form:
    delimiter: str = ","
    decimal: str = "."
    thousands: str = ""
    currency: str = "{}"
    negative: str = "-{}"
    percent: bool = False
    dates: str = "%Y-%m-%d"
    labels: tuple = ("no", "yes")
    respell: object = str
    encoding: str = "utf-8"
    line_end: str = "\n"
    quoting: int = csv.QUOTE_MINIMAL
    blank_rows: bool = False
    title: bool = False
    totals: str | None = None
    packing: str | None = None

    def money(self, value):
        other = "," if self.decimal == "." else "."
        thousands = other if self.thousands == "mark" else self.thousands
        size = f"{abs(value):,.2f}".translate({ord(","): thousands, ord("."): self.decimal})
        size = self.currency.format(size)
        return self.negative.format(size) if value < 0 else size

    def rate(self, value):
        text = f"{100 * value:.2f}%" if self.percent else f"{value:.4f}"
        return text.replace(".", self.decimal)

    def rows(self, table):
        rows = [
            [card, self.money(amount), self.rate(rate), f"{day:{self.dates}}", land, self.labels[y]]
            for card, amount, rate, day, land, y in table.itertuples(index=False)
        ]
        if self.blank_rows:
            rows = [[], *rows[:7], [], [""] * 6, *rows[7:]]
        if self.totals is not None:
            rows.append([self.totals, self.money(table["Amount"].sum()), "", "", "", ""])
        title = [["Card payments, first half of the year"], []] if self.title else []
        return [*title, [self.respell(name) for name in NAMES], *rows, *[[]] * self.blank_rows]

    def save(self, rows, folder):
        text = io.StringIO()
        settings = {"lineterminator": self.line_end, "quoting": self.quoting}
        csv.writer(text, delimiter=self.delimiter, **settings).writerows(rows)
        data = text.getvalue().encode(self.encoding)
        path = folder / f"table.{self.packing or 'csv'}"
        if self.packing == "zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("table.csv", data)
        else:
            path.write_bytes(gzip.compress(data) if self.packing else data)
        return path

    @property
    def options(self):
        """A comma-separated file has decimal points unless its user says otherwise."""
        return ReadOptions(decimal="," if self.delimiter == self.decimal else None)


def payments(seed, rows=60):
    rng = np.random.default_rng(seed)
    amounts = np.round(rng.lognormal(6, 3, rows) + 0.01, 2) * rng.choice([1, 1, 1, -1], rows)
    columns = [
        [f"{number:019d}" for number in rng.integers(0, 2**62, rows)],
        amounts,
        rng.integers(0, 10_000, rows) / 10_000,
        np.datetime64("2026-01-01", "us") + rng.integers(0, 180, rows).astype("timedelta64[D]"),
        rng.choice(["NA", "DE", "Côte d'Ivoire", 'The "Gambia", west; coast', "None"], rows),
        rng.integers(0, 2, rows),
    ]
    return pd.DataFrame(dict(zip(NAMES, columns, strict=True)))


def mixed_form(seed):
    rng = random.Random(seed)
    return Form(**{key: rng.choice(ways) for key, ways in CHOICES.items() if rng.random() < 0.5})


def totals_notice(form):
    if form.totals is None:
        return contextlib.nullcontext()
    return pytest.warns(InputWarning, match="holds the totals")


def assert_same(found, table):
    assert list(found) == NAMES
    for name in NAMES[:-1]:
        assert found[name].tolist() == table[name].tolist(), name
    assert [label_key(y) for y in found["Class"]] == [("no", "yes")[y] for y in table["Class"]]


@pytest.mark.parametrize(("key", "way"), [(key, way) for key in CHOICES for way in CHOICES[key]])
def test_each_form_alone(key, way, tmp_path):
    table, form = payments(0), Form(**{key: way})
    with totals_notice(form):
        found = read_table(form.save(form.rows(table), tmp_path), form.options, columns=NAMES)
    assert_same(found, table)


@pytest.mark.parametrize("seed", range(100))
def test_mixed_forms(seed, tmp_path):
    table, form = payments(seed), mixed_form(seed)
    with totals_notice(form):
        found = read_table(form.save(form.rows(table), tmp_path), form.options, columns=NAMES)
    assert_same(found, table)


@pytest.mark.parametrize("seed", range(100, 120))
def test_mixed_forms_in_batches(seed, tmp_path, small_batches):
    table, form = payments(seed), mixed_form(seed)
    path = form.save(form.rows(table), tmp_path)
    with totals_notice(form):
        batches = list(read_batches(path, form.options, columns=NAMES))
    assert len(batches) > 3
    assert_same(pd.concat(batches), table)


@pytest.mark.parametrize("seed", range(120, 150))
def test_one_bad_amount_is_named_in_any_form(seed, tmp_path):
    form, rng = replace(mixed_form(seed), totals=None), random.Random(seed)
    rows = form.rows(payments(seed))
    at = rng.randrange(15, 60)
    rows[at][1] = rng.choice(["12x", "unknown", "1.2.3,4,5", "#DIV/0!", "--5", "12€50"])
    with pytest.raises(InputError, match=f"column `Amount`, row {at + 1}: .* is not a number"):
        read_table(form.save(rows, tmp_path), form.options, columns=NAMES)


@pytest.mark.parametrize("seed", range(150, 160))
def test_numbers_typed_as_text_in_a_sheet(seed, tmp_path):
    table, form = payments(seed), mixed_form(seed)
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(form.rows(table)):
            sheet.write_row(at, 0, row)
    with totals_notice(form):
        assert_same(read_table(tmp_path / "table.xlsx", columns=NAMES), table)


@pytest.mark.parametrize("seed", range(3))
def test_formats_with_types_of_their_own(seed, tmp_path):
    table = payments(seed)
    typed = table.astype({"Class": bool})
    typed.to_excel(tmp_path / "table.xlsx", index=False, engine="xlsxwriter")
    typed.to_parquet(tmp_path / "table.parquet")
    (tmp_path / "parts").mkdir()
    typed[:25].to_parquet(tmp_path / "parts" / "a.parquet")
    typed[25:].to_parquet(tmp_path / "parts" / "b.parquet")
    for name in ("table.xlsx", "table.parquet", "parts"):
        assert_same(read_table(tmp_path / name), table)
    assert_same(typed_frame(typed), table)
