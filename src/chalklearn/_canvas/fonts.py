"""Fonts for users' text in plots. matplotlib's default has no Chinese, among other scripts."""

from collections.abc import Iterable
from contextlib import suppress

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font

from chalklearn._core.alerts import warn


def families_for(texts: Iterable[str]) -> list[str]:
    """Return the current font families, then installed ones with the characters that those lack.

    Warn if some character is in no font.
    """
    families, missing = list(rcParams["font.family"]), set("".join(texts))
    for family in families:
        with suppress(ValueError):  # it is not installed
            properties = font_manager.FontProperties(family=[family])
            missing -= _found_in(
                font_manager.findfont(properties, fallback_to_default=False), missing
            )
    # The Last Resort font has every character, and draws each as a box.
    others = {
        x.name: x.fname for x in font_manager.fontManager.ttflist if not _is_placeholder(x.name)
    }
    held = {name: _found_in(others[name], missing) for name in sorted(others)} if missing else {}
    for name in sorted(held, key=lambda name: -len(held[name])):
        if held[name] & missing:
            families.append(name)
            missing -= held[name]
    if missing:
        warn(
            f"No font that matplotlib knows has {''.join(sorted(missing)[:5])!r}, so such "
            "characters are drawn as boxes. Install one, such as Noto Sans CJK for Chinese, and "
            "pass its file to matplotlib.font_manager.fontManager.addfont. Or save an SVG with "
            "rcParams['svg.fonttype'] = 'none', which leaves the fonts to the browser."
        )
    return families


def _is_placeholder(name: str) -> bool:
    return "lastresort" in name.lower().replace(" ", "")


def _found_in(file: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(file)
    except (OSError, RuntimeError):  # matplotlib's list of fonts outlives their files
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}
