"""Fills in the templates. Every value is escaped, and its unseen characters are spelt out."""

import os
import re
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from sayso.approval.phrases import PHRASE_LIFETIME
from sayso.approval.wording import destinations_of, reasons_of
from sayso.audit.people import answered_by
from sayso.base.clock import span, timestamp
from sayso.base.text import visible
from sayso.server.web.site import key_of
from sayso.server.web.steps import chains_of


def render(template: str, values: dict[str, Any]) -> str:
    return _templates.get_template(template).render(values)


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


def _shown(value: Any) -> Any:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _marked(text: str) -> Markup:
    """Highlights what was spelt out, so that it differs from a backslash that was typed."""

    def mark(match: re.Match[str]) -> str:
        spelt = visible(match[0])
        return spelt if spelt == match[0] else f'<mark title="A hidden character">{spelt}</mark>'

    return Markup(re.sub(r"[^\t\x20-\x7e]", mark, str(escape(text))))


def _time(moment: float | str) -> Markup:
    """In UTC, until the page's script puts it in the reader's own zone."""
    exact = moment if isinstance(moment, str) else timestamp(moment)
    return Markup('<time datetime="{}">{} UTC</time>').format(
        exact, f"{datetime.fromisoformat(exact):%d %b %Y, %H:%M}"
    )


def _short_name(project: str) -> str:
    return os.path.basename(project) if project.startswith("/") else project


_templates = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(phrase_lifetime=int(PHRASE_LIFETIME))
_templates.filters.update(
    answered_by=answered_by,
    chains=chains_of,
    destinations=destinations_of,
    reasons=reasons_of,
    key=key_of,
    marked=_marked,
    parent=os.path.dirname,
    sentence=sentence,
    short=_short_name,
    span=span,
    time=_time,
)
