"""Static HTML pages. Everything put into a template is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cimtnet.io.atomic import atomic_path

_TEMPLATES = Environment(
    loader=PackageLoader("cimtnet"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
)


def write_page(path: Path, template: str, **values: Any) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(_TEMPLATES.get_template(template).render(values).encode(errors="replace"))
