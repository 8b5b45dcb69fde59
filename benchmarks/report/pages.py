"""The HTML templates. They escape all that is put into them."""

import jinja2

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("benchmarks.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
