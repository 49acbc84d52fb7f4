"""Each plot draws the model's own numbers, on the axes that it is given."""

import io
import runpy

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from chalklearn import datasets, plot
from chalklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from chalklearn.frequent_patterns import association_rules, frequent_itemsets
from chalklearn.hmm import CategoricalHMM
from chalklearn.linear_model import LocallyWeightedRegression, Ridge, RidgeCV, ridge_trace
from chalklearn.naive_bayes import GaussianNB
from chalklearn.neural_network import BernoulliRBM, MLPRegressor
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler, TableEncoder
from chalklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from chalklearn.tree import DecisionTreeRegressor, ID3Classifier
from tests.helpers import ROOT, run_python, short_fits

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X @ [1, -2, 0] + np.sin(5 * X[:, 0])
BOOK = runpy.run_path(str(ROOT / "docs/figures/draw.py"))
BROKEN_MATHS, HIDDEN = r"$\frac{$ 5", "_first"


@pytest.fixture
def ax():
    return Figure(layout="constrained").add_subplot()


def texts_of(ax):
    """Return the picture as SVG, in which text that was not taken for mathematics stays whole."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(image := io.StringIO(), format="svg")
    return image.getvalue()


@pytest.mark.parametrize("name", BOOK["PICTURES"])
@pytest.mark.long
def test_the_book_s_pictures_are_drawn_and_used(name, tmp_path):
    BOOK["draw"](name, tmp_path)
    assert (tmp_path / f"{name}.png").stat().st_size > 2000
    assert any(
        f"(figures/{name}.png)" in page.read_text("utf-8") for page in ROOT.glob("docs/*.md")
    )


@short_fits
def test_loss_curves(ax):
    model = MLPRegressor(max_iter=6, random_state=0).fit(X, Y, X_val=X[:9], y_val=Y[:9])
    assert plot.loss_curve(make_pipeline(model), ax=ax) is ax
    curves = [line.get_ydata().tolist() for line in ax.lines]
    assert curves == [model.loss_curve_, model.validation_loss_curve_]
    with pytest.raises(ValueError, match="keeps no loss curve"):
        plot.loss_curve(Ridge().fit(X, Y), ax=ax)


def test_the_ridge_trace_and_its_error(ax):
    alphas = [100, 0.1, 3]
    plot.ridge_trace(X, Y, alphas, ax=ax)
    strongest, error = ax.lines[0], ax.figure.axes[1].lines[0]
    assert_allclose(strongest.get_ydata(), ridge_trace(X, Y, sorted(alphas)).coefs[:, 1])
    search = RidgeCV(sorted(alphas)).fit(StandardScaler().fit_transform(X), Y)
    assert_allclose(error.get_ydata(), -search.cv_scores_)


def test_local_fits(ax):
    plot.local_fits(X[:, 0], Y, [0.2, "auto"], ax=ax)
    grid, fitted = ax.lines[0].get_data()
    assert_allclose(fitted, LocallyWeightedRegression(0.2).fit(X[:, :1], Y).predict(grid[:, None]))
    with pytest.raises(ValueError, match="one column"):
        plot.local_fits(X, Y, ax=ax)


def test_regions_are_the_right_way_up(ax):
    model = Ridge().fit(X[:, :2], Y)
    image = plot.decision_regions(model, X[:, :2], Y, ax=ax).images[0]
    _, right, bottom, _ = image.get_extent()
    assert image.origin == "lower"
    assert image.get_array()[0, -1] == pytest.approx(model.predict([[right, bottom]])[0])
    with pytest.raises(ValueError, match="3 columns"):
        plot.decision_regions(model, X, ax=ax)


def test_a_large_tree_is_cut(ax):
    boxes = plot.tree(DecisionTreeRegressor().fit(X, Y), max_leaves=5, ax=ax).texts
    assert len(boxes) == 9
    assert len({box.get_position() for box in boxes}) == 9
    assert any(box.get_bbox_patch().get_linestyle() == "--" for box in boxes)


def test_a_pipeline_s_tree_has_the_columns_names(ax):
    table = datasets.load_loans()
    model = make_pipeline(TableEncoder(), ID3Classifier()).fit(
        table.iloc[:, :-1], table["approved"]
    )
    assert "house=" in texts_of(plot.tree(model, ax=ax))


def test_the_trellis_marks_the_decoded_path(ax):
    model = CategoricalHMM.from_probabilities(
        [1, 0], [[0.6, 0.4], [0.2, 0.8]], [[0.9, 0.1], [0.1, 0.9]]
    )
    sequence = [0, 0, 1, 1] * 10
    plot.trellis(model, sequence, max_steps=6, ax=ax)
    assert ax.lines[0].get_ydata().tolist() == model.predict(sequence)[:6].tolist()
    assert ax.get_title() == "Cut to the 6 first of 40 steps."


def test_rbm_filters(ax):
    model = BernoulliRBM(5, random_state=0).fit(np.tile(X > 0, 2))
    tile, w = (
        plot.rbm_filters(model, (2, 3), ax=ax).images[0].get_array()[:2, :3],
        model.components_[0],
    )
    assert_allclose(tile.ravel(), w / np.abs(w).max())
    with pytest.raises(ValueError, match="Pass shape="):
        plot.rbm_filters(model, ax=ax)


def test_propagated_labels_show_the_given_and_the_unreached(ax):
    points = np.vstack([X[:20], X[:4] + 100])
    y = ["a", "b", *[None] * 22]
    with pytest.warns(UserWarning, match="No label reaches 4"):
        model = LabelSpreading(gamma=1).fit(points, y)
    plot.propagated_labels(model, y=y, ax=ax)
    assert [len(dots.get_offsets()) for dots in ax.collections] == [20, 4, 2]
    model = SelfTrainingClassifier(GaussianNB()).fit(X, [0, 0, 1, 1, *[-1] * 56])
    assert len(plot.propagated_labels(model, X, ax=ax).collections[-1].get_offsets()) == 4
    with pytest.raises(ValueError, match="Pass them as X"):
        plot.propagated_labels(model, ax=ax)


def test_rules_and_none(ax):
    found = frequent_itemsets(datasets.load_made_up_baskets(), 0.1)
    rules = association_rules(found, min_threshold=0.5)
    dots = plot.rules(rules, ax=ax).collections[0].get_offsets()
    assert sorted(dots.tolist()) == sorted(rules[["support", "confidence"]].to_numpy().tolist())
    assert len(plot.rules(rules[:0], ax=ax).collections[-1].get_offsets()) == 0


def test_a_correlation_map_keeps_the_strongest_columns(ax):
    table = pd.DataFrame(X, columns=list("abc")).assign(y=Y, words="x")
    image = plot.correlation_map(table, max_columns=2, ax=ax).images[0]
    assert [name.get_text() for name in ax.get_yticklabels()] == ["b", "y"]
    assert_allclose(image.get_array(), np.corrcoef(X[:, 1], Y))


def _with_odd_names():
    table = pd.DataFrame(X[:, :2], columns=[BROKEN_MATHS, HIDDEN])
    labels = np.where(Y > 0, BROKEN_MATHS, HIDDEN)
    hmm = CategoricalHMM().fit(list(labels), states=list(labels))
    rules = association_rules(frequent_itemsets([[BROKEN_MATHS, HIDDEN]], 1))
    return {
        "correlation_map": [table],
        "decision_regions": [GaussianNB().fit(table, labels), table, labels],
        "propagated_labels": [LabelSpreading(gamma=1).fit(table, labels)],
        "ridge_trace": [table, Y],
        "local_fits": [table[BROKEN_MATHS], pd.Series(Y, name=HIDDEN)],
        "rules": [rules],
        "tree": [ID3Classifier().fit(table, labels)],
        "trellis": [hmm, list(labels)],
    }


def test_a_user_s_text_stays_text():
    for name, arguments in _with_odd_names().items():
        picture = texts_of(getattr(plot, name)(*arguments, ax=Figure().add_subplot()))
        assert BROKEN_MATHS in picture, name
        assert HIDDEN in picture, name


@pytest.mark.subprocess
def test_new_axes_are_made_and_a_missing_extra_is_named():
    code = (
        "from chalklearn import plot; print(type(plot.correlation_map([[1, 2], [2, 1]])).__name__)"
    )
    assert run_python(code, MPLBACKEND="agg") == "Axes"
    code = """
        import sys
        sys.modules["matplotlib"] = None
        try:
            import chalklearn.plot
        except ImportError as error:
            print(error)
    """
    assert 'the extra "plot"' in run_python(code)


def test_a_waterfall_runs_from_the_mean_to_the_prediction(ax):
    frame = pd.DataFrame(X, columns=[BROKEN_MATHS, "b", "c"])
    model = HistGradientBoostingRegressor(min_samples_leaf=3).fit(frame, Y)
    bars = plot.shap_waterfall(model, frame, 4, top=2, ax=ax).patches
    phi = model.shap_values(frame)[4]
    assert_allclose([bar.get_width() for bar in bars], phi[np.argsort(abs(phi))])
    assert bars[0].get_x() == pytest.approx(model.expected_value_)
    assert bars[-1].get_x() + bars[-1].get_width() == pytest.approx(model.predict(frame)[4])
    assert BROKEN_MATHS in texts_of(ax)


def test_a_summary_has_a_dot_for_each_row_and_column(ax):
    frame = pd.DataFrame({"x": np.where(X[:, 2] > 1, np.nan, X[:, 0]), "kind": X[:, 1] > 0})
    labels = np.array(list("abc"))[np.digitize(Y, [-1, 1])]
    model = RandomForestClassifier(5, random_state=0).fit(frame, labels)
    plot.shap_summary(model, frame, output="b", ax=ax)
    drawn = np.concatenate(
        [np.ma.compressed(x.get_offsets()).reshape(-1, 2) for x in ax.collections]
    )
    assert_allclose(np.sort(drawn[:, 0]), np.sort(model.shap_values(frame)[..., 1].ravel()))
    assert ax.get_xlabel() == "change in the probability of b"
    with pytest.raises(ValueError, match="Choose from a, b, c"):
        plot.shap_summary(model, frame, output="d", ax=ax)
    with pytest.raises(TypeError, match="Ridge has no shap_values"):
        plot.shap_waterfall(Ridge().fit(X, Y), X, ax=ax)


def test_clusters_are_drawn_in_their_own_two_columns_and_noise_is_grey(ax):
    labels = np.where(X[:, 0] > 1, -1, X[:, 1] > 0)
    plot.clusters(pd.DataFrame(X[:, :2], columns=[BROKEN_MATHS, "b"]), labels, ax=ax)
    points, faces = ax.collections[0].get_offsets(), ax.collections[0].get_facecolors()
    assert_allclose(np.sort(points, axis=0), np.sort(X[:, :2], axis=0))
    assert ((faces[:, :3] == 0.5).all(axis=1) == (points[:, 0] > 1)).all()
    assert [text.get_text() for text in ax.get_legend().texts] == ["noise", "0", "1"]
    assert BROKEN_MATHS in texts_of(ax)


def test_clusters_of_more_columns_are_drawn_on_two_principal_components(ax):
    plot.clusters(X, np.where(Y > 0, "up", "down"), ax=ax)
    variances = np.linalg.eigvalsh(np.cov(X.T))[::-1]
    assert_allclose(np.var(ax.collections[0].get_offsets(), axis=0, ddof=1), variances[:2])
    assert f"{variances[0] / variances.sum():.0%}" in ax.get_xlabel()
    with pytest.raises(ValueError, match="one a row"):
        plot.clusters(X, [0, 1], ax=ax)
