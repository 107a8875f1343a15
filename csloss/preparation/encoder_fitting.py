"""Learning an `Encoder` from examples, and encoding those same examples without their labels."""

from dataclasses import replace

import numpy as np

from csloss.names import name_key
from csloss.preparation.categories import MAX_LEVELS, Category
from csloss.preparation.derived import Known, Rate
from csloss.preparation.encoding import Encoder, finite
from csloss.preparation.examples import Examples
from csloss.preparation.features import Features
from csloss.preparation.formula_search import useful_formulas
from csloss.preparation.odd_numbers import are_codes, marks_and_offset
from csloss.preparation.sampling import SampleSize, thinned
from csloss.preparation.splits import inner_folds
from csloss.tables import kind_of

_FOR_SEARCHING = SampleSize(least=10_000, ratio=1, most=10_000)


def fit_encoded(
    train: Examples, validation: Examples | None, features: Features
) -> tuple[Encoder, Examples, Examples | None]:
    """An encoder that learned from both, and each encoded out of fold."""
    both = train.joined(validation)
    encoder = fit_encoder(both, features)
    x = out_of_fold(encoder, both)
    validation = validation and replace(validation, x=x[-len(validation) :])
    return encoder, replace(train, x=x[: len(train)]), validation


def fit_encoder(examples: Examples, features: Features) -> Encoder:
    """Encode these same examples with `out_of_fold`, which keeps their labels from them."""
    encoder = _of_single_columns(examples, features)
    known = _known(examples, encoder.plain(examples.x))
    sizes = {name: len(category) + 1 for name, category in encoder.categories.items()}
    rates = [
        Rate(name, of, [0.0] * sizes[name]).learned(known)
        for name, category in encoder.categories.items()
        if category.rare
        for of in ("risk", "share")
    ]
    encoder = replace(encoder, rates=rates)
    if not features.derives:
        return encoder
    rows = thinned(examples.y, _FOR_SEARCHING, np.random.default_rng(0))[0]
    x = np.hstack([known.x.T, _held_out(encoder, examples, known)])[rows]
    ranks = {name: values[rows] for name, values in known.ranks.items()}
    some = Known(x.T.copy(), ranks, known.y[rows], known.weight[rows], np.arange(len(rows)))
    free = [at for at, name in enumerate(encoder.numbers) if name not in features.directions]
    ages = [at for at, (_, part) in enumerate(encoder.parts, len(encoder.numbers)) if part == "age"]
    formulas = useful_formulas(some, free, ages, sizes)
    return replace(encoder, formulas=[formula.learned(known) for formula in formulas])


def out_of_fold(encoder: Encoder, examples: Examples) -> np.ndarray:
    """For rows to learn from. Each is looked up in tables made from other rows, as in use."""
    x, ranks = encoder.plain(examples.x)
    x[:, encoder.first_derived :] = _held_out(encoder, examples, _known(examples, (x, ranks)))
    return np.ascontiguousarray(x)


def _of_single_columns(examples: Examples, features: Features) -> Encoder:
    frame, y, calendar = examples.x, examples.y, features.calendar
    numbers, parts, categories, offsets, marks = [], {}, {}, {}, dict(features.marks)
    # By name, so that the order of a file's columns changes no result.
    for name in sorted(frame.columns, key=name_key):
        kind = kind_of(column := frame[name])
        if kind == "date":
            parts[name] = calendar.parts[name]
        elif kind == "text" or name in features.codes:
            categories[name] = Category.fit(column, y, MAX_LEVELS)
        else:
            numbers.append(name)
            found, offset = marks_and_offset(values := column.to_numpy())
            if offset:
                offsets[name] = offset
            if features.derives and name not in features.directions:
                if found:
                    marks[name] = found
                if are_codes(values, y):
                    categories[name] = Category.fit(column, y, named=0)
    births = [name for name in calendar.births if name in parts]
    encoder = Encoder(
        numbers, replace(calendar, parts=parts, births=births), categories, offsets, marks
    )
    return replace(encoder, gap=features.gap, probability=features.probability)


def _known(examples: Examples, plain: tuple[np.ndarray, dict[str, np.ndarray]]) -> Known:
    weight = examples.levelled()[0]
    weight = np.ones(len(examples)) if weight is None else weight
    return Known(plain[0].T, plain[1], examples.y, weight, np.arange(len(examples)))


def _held_out(encoder: Encoder, examples: Examples, known: Known) -> np.ndarray:
    x = np.empty((len(examples), len(encoder.derived)), np.float32)
    looks_up = any(column.category for column in encoder.derived)
    folds = inner_folds(examples, encoder.gap) if looks_up else []
    for place, column in enumerate(encoder.derived):
        if column.category is None:
            x[:, place] = finite(column(known.x, known.ranks))
            continue
        for train, test in folds:
            learned = column.learned(known._replace(rows=train))
            x[test, place] = finite(learned(known.x, known.ranks)[test])
    return x
