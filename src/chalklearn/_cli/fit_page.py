"""`fit --report`: the ranking, the held-out errors, the columns' importance and the working."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chalklearn import explain
from chalklearn._cli import pages, ranking
from chalklearn._explanations._rendering import as_html, in_words
from chalklearn._tasks.explaining import Request, explain_row
from chalklearn._tasks.selection import Selection

_MAX_ROWS, _MAX_COLUMNS = 12, 10
_CAPTIONS = {
    "curves": (
        "ROC and calibration curves",
        "On the left, each point is a threshold, and the top left corner is perfect. On the "
        "right, points on the diagonal mean that the probabilities can be taken at their word.",
    ),
    "dependence": (
        "How the prediction moves with the top columns",
        "Each point is the mean answer when every row is given that value, which is called partial "
        "dependence. It shows what the model does, and not what causes what.",
    ),
}


def write_fit_page(path: str, selection: Selection, warnings: list[str]) -> None:
    pages.write_page(path, ranking.opening(selection.report), warnings, _body(selection))


def _body(selection: Selection) -> Iterator[str]:
    pictures = _pictures(selection)
    yield from _ranking(selection.report)
    yield from (_residuals if selection.classes is None else _confusion)(selection)
    yield pictures.get("errors", "")
    yield from _captioned(pictures, "curves")
    yield from _importances(selection.report, pictures.get("importances"))
    yield from _captioned(pictures, "dependence")
    yield "<h2>The model</h2>"
    yield pictures.get("model", "")
    yield explain(
        getattr(selection.model, "best_estimator_", selection.model), top=_MAX_ROWS
    ).to_html()
    yield "<h2>Its working, on one row</h2>"
    subject = f"the row on line {selection.X.index[0]}, whose target is {in_words(selection.y[0])}"
    request = Request(1, None, _MAX_ROWS)
    yield explain_row(selection.model, selection.X, selection.y, 0, subject, request).to_html()
    if "data" in pictures:
        yield f"<h2>The data</h2>\n{pictures['data']}"


def _ranking(report: ranking.Report) -> Iterator[str]:
    yield pages.paragraph(ranking.conclusions(report))
    yield "<h2>Ranking</h2>"
    yield pages.table(*ranking.ranking_table(report))
    yield "<p><em>± is a standard error. Scores within twice that of each other are a tie.</em></p>"


def _importances(report: ranking.Report, picture: str | None) -> Iterator[str]:
    if report["importances"]:
        yield "<h2>The importance of each column</h2>"
        yield pages.paragraph([ranking.importances_heading(report, _MAX_COLUMNS)])
        yield picture or ""
        yield pages.table(*ranking.importances_table(report, _MAX_COLUMNS))
        yield "<p><em>Columns that say the same thing share their importance.</em></p>"


def _captioned(pictures: dict[str, str], name: str) -> Iterator[str]:
    if name in pictures:
        yield pages.captioned(pictures[name], *_CAPTIONS[name])


def _pictures(selection: Selection) -> dict[str, str]:
    if not pages.can_draw():
        return {}
    from chalklearn._tasks.pictures import pictures_of

    return pictures_of(selection)


def _confusion(selection: Selection) -> Iterator[str]:
    counts, totals = selection.confusion()
    shown = counts.index
    recall = pd.Series(np.diag(counts) / totals[shown], name="share right")
    yield "<h2>Confusion matrix</h2>"
    yield "<p>What the chosen model said of rows that it had not seen.</p>"
    yield as_html(pd.concat([counts, recall], axis="columns"))
    if len(shown) < len(totals):
        yield f"<p><em>Cut to the {len(shown)} commonest of {len(totals):,} classes.</em></p>"


def _residuals(selection: Selection) -> Iterator[str]:
    levels = [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]
    names = ["least", "5%", "25%", "median", "75%", "95%", "most"]
    quantiles = np.quantile(selection.truth - selection.answers, levels)
    yield "<h2>Residuals</h2>"
    yield "<p>The truth less the prediction, for rows that the chosen model had not seen.</p>"
    yield as_html(pd.DataFrame([quantiles], ["residual"], names))
