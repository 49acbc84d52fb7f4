"""Turns each formula into MathML, which browsers set without a script or a network."""

import html
import logging
import re

from latex2mathml.converter import convert

FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
FUNCTION = re.compile(r"<mi>(ln|log|exp)</mi>")  # would otherwise touch its argument
log = logging.getLogger("mkdocs.hooks.maths")


def on_page_content(content, page, **_):
    def rendered(match):
        is_block = match[1] == "div"
        mathml = convert(html.unescape(match[2]), display="block" if is_block else "inline")
        if "\\" in mathml:
            log.warning(f"{page.file.src_uri} has a command that is not understood: {match[2]}")
        mathml = FUNCTION.sub(r'<mo lspace=".15em" rspace=".15em">\1</mo>', mathml)
        style = "overflow: auto hidden; padding: .3em 0; font-size: 1.15em"
        return f'<div style="{style}">{mathml}</div>' if is_block else mathml

    return FORMULA.sub(rendered, content)
