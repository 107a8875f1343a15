"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 7%, (3.50), 3.50- and 01:30:00."""

import contextlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from csloss.tables.cells import NO_TEXT, Text, as_mask, string_bytes, string_ends
from csloss.tables.duration_text import parse_durations

_MISSING_WORDS = pa.array(["na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?"])
_CURRENCY = (
    r"(?:US|[ACR])?\$|[€£¥₹₽₩₺₪₫₱₦฿]|zł|Kč|kr\.?"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR"
)
_LOOK_ALIKES = {"[\u00a0\u202f\u2009]": " ", "[\u2212\u2013]": "-", "\u2019": "'"}


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}" if decimal == "." else grouped
    digits = rf"(?:(?:\d+|{grouped}|{lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    size = rf"(?:{digits}(?:[eE][-+]?\d+| ?%)?|(?i:inf|infinity))"
    return rf"^(?:[-+]? ?{size}|\( ?{size} ?\)|{size} ?-)$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def parse_numbers(text: Text, decimal: str) -> np.ndarray:
    """Floats, with NaN for each cell that is empty or no number under this decimal mark."""
    strings = text.written()
    values = plain_numbers(strings, decimal)
    if values is None:
        distinct = without_missing_words(strings).dictionary_encode()
        parsed = plain_numbers(distinct.dictionary, decimal)
        if parsed is None:
            # So that one stray cell does not send its whole column the slow way.
            cells = distinct.dictionary
            is_plain = pc.match_substring_regex(cells, rf"^-?\d+(?:[{decimal}]\d+)?$")
            plain = plain_numbers(
                pc.replace_substring(pc.if_else(is_plain, cells, NO_TEXT), ",", "."), "."
            )
            parsed = pc.coalesce(
                plain, _dressed_numbers(pc.if_else(is_plain, NO_TEXT, cells), decimal)
            )
        values = parsed.take(distinct.indices)
    floats = values.to_numpy(zero_copy_only=False)
    return floats if text.numbers is None else np.where(np.isnan(floats), text.numbers, floats)


def plain_numbers(strings: pa.Array, decimal: str) -> pa.Array | None:
    """The quick way, where every cell is a number as a program would write it."""
    if decimal == "," and strings.null_count < len(strings):
        _, _, data = buffers = strings.buffers()
        if b"." in string_bytes(strings):
            return None
        buffers[2] = pa.py_buffer(data.to_pybytes().replace(b",", b"."))
        strings = pa.Array.from_buffers(pa.string(), len(strings), buffers, offset=strings.offset)
    with contextlib.suppress(pa.ArrowInvalid):
        strings[:20].cast(pa.float64())  # a cast that fails is slow, so fail on a few
        return strings.cast(pa.float64())
    return None


def without_missing_words(strings: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.ascii_lower(strings), _MISSING_WORDS), NO_TEXT, strings)


def without_marks(strings: pa.Array, marks: Sequence[str]) -> pa.Array:
    return pc.if_else(pc.is_in(strings, pa.array(marks)), NO_TEXT, strings) if marks else strings


def are_codes(strings: pa.Array) -> np.ndarray:
    """Which cells are whole numbers of which a float would lose the zeros, or the last digits."""
    if not may_hold_codes(strings):
        return np.zeros(len(strings), bool)
    return as_mask(pc.match_substring_regex(strings, r"^(?:0\d+|-?\d{16,})$"))


def may_hold_codes(strings: pa.Array) -> bool:
    """A quick look at each cell's length and first two characters."""
    ends = string_ends(strings)
    lengths = np.diff(ends)
    if (longest := lengths.max(initial=0)) < 2 or longest >= 16:
        return bool(longest >= 16)
    characters = np.frombuffer(strings.buffers()[2], np.uint8)
    with_zero = (characters.take(ends[:-1], mode="clip") == ord("0")) & (lengths > 1)
    return bool((characters[ends[:-1][with_zero] + 1] >= ord("0")).any())


def looks_like_number(strings: pa.Array) -> np.ndarray:
    """Which cells are numbers under either decimal mark."""
    fits = as_mask(pc.match_substring_regex(_bare(strings), "|".join(_PATTERNS.values())))
    return fits | ~np.isnan(parse_durations(strings)) if b":" in string_bytes(strings) else fits


def has_marks(strings: pa.Array) -> bool:
    data = string_bytes(strings)
    return b"." in data or b"," in data


def decimal_shown(strings: pa.Array) -> str | None:
    """The decimal mark that most cells prove: 12,5 proves a comma, and 1,234 proves nothing."""
    if not has_marks(strings):
        return None
    for sample in (strings[:200], strings):
        bare = _bare(sample)
        point, comma = (pc.match_substring_regex(bare, _PATTERNS[mark]) for mark in ".,")
        points, commas = pc.and_not(point, comma).true_count, pc.and_not(comma, point).true_count
        if points or commas:
            return "." if points >= commas else ","
    return None


def currencies(strings: pa.Array) -> pa.Array:
    """Each cell's currency sign or null; or nothing, where a quick look shows that none has one."""
    if _is_bare(strings):
        return strings[:0]
    return pc.extract_regex(strings, f"(?P<sign>{_CURRENCY})").flatten()[0]


def _is_bare(strings: pa.Array) -> bool:
    data = string_bytes(strings)
    return not data.translate(None, b"0123456789.,+-eE") and b",-" not in data and b".-" not in data


def _bare(strings: pa.Array) -> pa.Array:
    """Without the currency, and with plain spaces and signs."""
    if _is_bare(strings):
        return strings
    if not string_bytes(strings).isascii():
        for fancy, plain in _LOOK_ALIKES.items():
            strings = pc.replace_substring_regex(strings, fancy, plain)
    # In 1.250,- the dash stands for no cents. It is no minus sign.
    strings = pc.replace_substring_regex(strings, r"(\d[.,])--?( *\D*)$", r"\100\2")
    # A spreadsheet's accounting format shows zero as a dash beside the currency.
    strings = pc.replace_substring_regex(
        strings, rf"^(?:{_CURRENCY}) +-$|^- +(?:{_CURRENCY})$", "0"
    )
    # Only beside the digits, never among them: 12€50 is not 1250.
    beside = rf"^([-+( ]*)(?:{_CURRENCY}) *| *(?:{_CURRENCY})([-) ]*)$"
    return pc.replace_substring_regex(strings, beside, r"\1\2")


def _dressed_numbers(strings: pa.Array, decimal: str) -> pa.Array:
    bare = _bare(strings)
    bare = pc.if_else(pc.match_substring_regex(bare, _PATTERNS[decimal]), bare, NO_TEXT)
    negative = pc.match_substring_regex(bare, r"^[-(]|-$")
    thousands = "," if decimal == "." else "."
    size = pc.replace_substring_regex(bare, rf"^[-+]|-$|[{thousands} '()]", "")
    size = pc.replace_substring(pc.replace_substring(size, ",", "."), "%", "e-2")
    values = size.cast(pa.float64())
    values = pc.if_else(negative, pc.negate(values), values)
    if b":" in string_bytes(strings):
        return pc.coalesce(values, pa.array(parse_durations(strings), from_pandas=True))
    return values
