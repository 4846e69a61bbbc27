"""Filling the HTML templates."""

from typing import Any

import jinja2

from texsel.report.tabular import readable


def render(template: str, **values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("texsel.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # in our own order
    templates.filters["readable"] = readable
    return templates.get_template(template).render(**values)
