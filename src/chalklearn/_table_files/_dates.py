"""Dates as people write them, with the day or the month first."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from chalklearn._core.types import Array

_TIME = r"((?:,? +|T)\d\d?:\d\d.{0,24})?"
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?" + _TIME)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)" + _TIME)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WORDED = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[- ]{_MONTH}|{_MONTH} {_DAY}),?[- ](?:\d{{4}}|\d\d){_TIME}",
    re.I,
)
_FIRST_OLD_YEAR = 69  # as in POSIX, 68 is 2068


def looks_like_date(text: str) -> bool:
    return any(form.fullmatch(text) for form in (_YEAR_FIRST, _YEAR_LAST, _WORDED))


def dates_in(texts: Sequence[str], dayfirst: bool) -> Array:
    """Return each text's moment, in UTC if it has a zone, or else NaT."""
    spelt = pd.Series([_unambiguous(text, dayfirst) for text in texts], dtype=object)
    dates = np.full(len(spelt), np.datetime64("NaT", "us"))
    for form in "ISO8601", "mixed":  # the second is slow
        is_left = np.isnat(dates) & spelt.notna().to_numpy()
        parsed = pd.to_datetime(spelt[is_left], format=form, errors="coerce", utc=True)
        dates[is_left] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
    return dates


def _unambiguous(text: str, dayfirst: bool) -> str | None:
    if parts := _YEAR_FIRST.fullmatch(text):
        year, month, day, time = parts.groups("")
    elif parts := _YEAR_LAST.fullmatch(text):
        month, mark, day, year, time = parts.groups("")
        if dayfirst or mark == ".":  # nowhere are dots written with the month first
            day, month = month, day
        if len(year) == 2:
            year = ("19" if int(year) >= _FIRST_OLD_YEAR else "20") + year
    else:
        return text if _WORDED.fullmatch(text) else None
    # Given a month of 13, the parser would swap it with the day.
    return f"{year}-{month:0>2}-{day:0>2}{time.lstrip(',')}" if int(month) <= 12 else None
