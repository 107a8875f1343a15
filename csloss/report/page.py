"""`report.html`: one page that needs no other file, and the summary that a notebook shows."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup, escape

from csloss.report import tables, words
from csloss.report.results import Evidence

_DPI = 130
_WIDE, _HALF = (8.6, 3.7), (4.4, 3.1)


def page(evidence: Evidence) -> str:
    return _templates().get_template("report.html").render(e=evidence, picture=_picture)


def summary(evidence: Evidence) -> str:
    return _templates().get_template("summary.html").render(e=evidence)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("csloss.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"tables": tables, "words": words}
    templates.filters["prose"] = _prose
    return templates


def _prose(text: str) -> Markup:
    """Escaped text, with each `quoted` name set as code."""
    parts = [escape(part) for part in text.split("`")]
    if len(parts) % 2 == 0:
        return escape(text)
    parts[1::2] = [Markup("<code>%s</code>") % part for part in parts[1::2]]
    return Markup().join(parts)


def _picture(name: str, evidence: Evidence) -> str:
    """A plot as a data URL. Margins are fixed, as a layout engine would draw it all twice."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from csloss.report import plots

    plot: Callable[..., Any] = getattr(plots, name)
    is_wide, has_names = name == "decisions", name in ("sensitivity", "importance")
    left, right = (0.09, 0.8) if is_wide else (0.32 if has_names else 0.17, 0.96)
    with rc_context({"font.size": 9, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables show such names whole.
        figure, image = Figure(_WIDE if is_wide else _HALF), io.BytesIO()
        plot(evidence, figure.add_axes((left, 0.15, right - left, 0.77)))
        figure.savefig(image, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
