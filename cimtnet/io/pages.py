"""Static HTML pages. Everything put into a template is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined

from cimtnet.io.atomic import atomic_path
from cimtnet.io.cache import cache_folder

_TEMPLATES = Environment(
    loader=PackageLoader("cimtnet"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
    # Compiling a template takes a tenth as long as measuring one file from a cold start.
    bytecode_cache=FileSystemBytecodeCache(str(folder)) if (folder := cache_folder("templates")) else None,
)


def write_page(path: Path, template: str, **values: Any) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(_TEMPLATES.get_template(template).render(values).encode(errors="replace"))
