"""The templates of the report and of the handouts, in which every value is escaped."""

import jinja2

from exactree.model import outline
from exactree.statements import words

PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
PAGES.filters |= {"plain": outline.plain, "number": words.number, "percent": words.percent}
PAGES.filters |= {"counted": words.counted}
