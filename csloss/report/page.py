"""`report.html`: one page that needs no other file, and the summary that a notebook shows."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup, escape

from csloss.report import sign_off, tables, words
from csloss.report.results import Evidence

_DPI = 130
# Each plot's size in inches, and the left, bottom, width and height of its axes as shares of that.
_LAYOUTS = {
    "decisions": ((8.6, 3.5), (0.09, 0.15, 0.66, 0.82)),
    "capacity": ((8.6, 2.3), (0.09, 0.21, 0.66, 0.74)),
    "calibration": ((4.4, 3.1), (0.17, 0.15, 0.78, 0.82)),
}


def page(evidence: Evidence, fingerprint: str) -> str:
    template = _templates().get_template("report.html")
    return template.render(e=evidence, fingerprint=fingerprint, picture=_picture)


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
    templates.globals |= {"sign_off": sign_off, "tables": tables, "words": words}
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
    size, axes = _LAYOUTS[name]
    with rc_context({"font.size": 9, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables show such names whole.
        figure, image = Figure(size), io.BytesIO()
        plot(evidence, figure.add_axes(axes))
        figure.savefig(image, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
