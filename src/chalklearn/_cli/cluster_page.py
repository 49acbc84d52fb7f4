"""`cluster --report`: the clusters in words and pictures."""

from collections.abc import Iterator

from chalklearn._cli import cluster_report, pages
from chalklearn._tasks.clustering import Clustering

_CAPTIONS = {
    "rows": (
        "The rows",
        "Each point is a row. A table of many columns is seen from the direction in which it "
        "spreads most, so clusters that overlap here may be apart in another direction.",
    ),
    "columns": (
        "The columns that differ most",
        "A box holds the middle half of a cluster's values. A cell is darker where more of a "
        "cluster has that category.",
    ),
}


def write_cluster_page(path: str, clustering: Clustering, warnings: list[str]) -> None:
    title = cluster_report.opening(clustering.report).removesuffix(".")
    pages.write_page(path, title, warnings, _body(clustering))


def _body(clustering: Clustering) -> Iterator[str]:
    report = clustering.report
    yield pages.paragraph(cluster_report.conclusions(report))
    if pages.can_draw():
        from chalklearn._tasks.clustering.pictures import pictures_of

        for name, picture in pictures_of(clustering).items():
            yield pages.captioned(picture, *_CAPTIONS[name])
    yield "<h2>What sets each cluster apart</h2>"
    yield pages.table(*cluster_report.traits_table(report))
    yield "<p><em>A number or a date is a mean, and a percentage is a share of the rows.</em></p>"
    yield "<h2>The numbers of clusters that were tried</h2>"
    yield pages.table(*cluster_report.tried_table(report))
    yield (
        "<p><em>Clusters with no gap between them count as one group. The silhouette is near 1 if "
        "rows are much nearer to their own cluster than to the next, and near 0 if not.</em></p>"
    )
