"""A report as one page that needs no other file, runs no script and fetches nothing."""

import html
from collections.abc import Iterable
from importlib.util import find_spec

from chalklearn import __version__
from chalklearn._cli.ranking import Rows
from chalklearn._core.alerts import warn
from chalklearn._core.atomic import replacing
from chalklearn._core.text import printable
from chalklearn._explanations._rendering import html_table

_NO_PLOTS = 'The report has no plots, since matplotlib is not installed: add the extra "plot".'
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1c2326; background: #fff;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }}
h1 {{ font-size: 1.6rem; line-height: 1.25 }}
h2 {{ font-size: 1.25rem; margin-top: 2.5rem; border-bottom: 2px solid #2f5d50 }}
table {{ display: block; overflow-x: auto; border-collapse: collapse; font-size: .9rem;
        font-variant-numeric: tabular-nums }}
th, td {{ padding: .2rem .7rem; border-bottom: 1px solid #dde3e1 }}
img {{ display: block; max-width: 100%; margin: 1.5rem 0 }}
em, footer {{ color: #566164; font-size: .9rem }}
.warning {{ background: #fff4dc; border-left: 4px solid #d98e04; padding: .4rem .8rem }}
footer {{ margin-top: 3rem }}
</style>
</head>
<body>
<h1>{title}</h1>
{body}
<footer>Made by chalklearn {version}. It quotes rows of the data: share it with care.</footer>
</body>
</html>
"""


def write_page(path: str, title: str, warnings: list[str], parts: Iterable[str]) -> None:
    """The title and the warnings are plain text, and the parts are HTML."""
    if not can_draw():
        warn(_NO_PLOTS)
        warnings = [*warnings, _NO_PLOTS]
    notices = [f'<p class="warning">{_text(x)}</p>' for x in dict.fromkeys(warnings)]
    body = "\n".join([*notices, *parts])
    with replacing(path, "w", encoding="utf-8") as file:
        file.write(_PAGE.format(title=_text(title), body=body, version=__version__))


def can_draw() -> bool:
    return find_spec("matplotlib") is not None


def paragraph(lines: Iterable[str]) -> str:
    return f"<p>{'<br>'.join(map(_text, lines))}</p>"


def table(headings: list[str], rows: Rows) -> str:
    """A column whose heading begins with > is aligned to the right."""
    is_right = [heading.startswith(">") for heading in headings]
    texts = [tuple(map(printable, row)) for row in rows]
    return html_table([heading.lstrip(">") for heading in headings], is_right, texts)


def captioned(picture: str, heading: str, caption: str) -> str:
    return f"<h2>{heading}</h2>\n<p>{caption}</p>\n{picture}"


def _text(value: str) -> str:
    return html.escape(printable(value))
