"""One class that takes over a nearly flat solution, and class mass normalisation."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_blobs, make_classification, make_moons

from chalklearn import load, save
from chalklearn.semi_supervised import LabelPropagation, LabelSpreading, PoissonLearning

each_model = pytest.mark.parametrize("cls", [LabelPropagation, LabelSpreading])
X, TRUTH = make_classification(1000, 40, n_informative=20, n_classes=5, random_state=5)


def first_of_each(truth, count):
    places = (truth[:, None] == np.unique(truth)).cumsum(axis=0)[np.arange(len(truth)), truth]
    return np.where(places <= count, truth, -1)


@pytest.mark.parametrize("gamma", [0.02, 0.1])
def test_a_flat_solution_warns_and_the_remedies_help(gamma):
    y = first_of_each(TRUTH, 10)
    with pytest.warns(UserWarning, match="20% of the labels.*flat.*PoissonLearning.*class_mass"):
        flat = LabelPropagation(gamma=gamma).fit(X, y)
    for remedy in PoissonLearning(), LabelPropagation(gamma=gamma, class_mass="labels"):
        accuracy = np.mean(remedy.fit(X, y).transduction_ == TRUTH)
        assert accuracy > np.mean(flat.transduction_ == TRUTH) + 0.05


@each_model
def test_a_wide_kernel_that_favours_the_commonest_label_warns(cls):
    y = np.where(np.arange(1000) < 60, TRUTH, -1)
    with pytest.warns(UserWarning, match="100% of the unlabelled rows"):
        cls(gamma=1e-5).fit(X, y)
    with pytest.warns(UserWarning, match=r"of the class mass.*Use PoissonLearning\."):
        cls(gamma=1e-5, class_mass=[2, 1, 1, 1, 1]).fit(X, y)


@each_model
@pytest.mark.parametrize("settings", [{"kernel": "knn", "n_neighbors": 10}, {"gamma": 20}], ids=str)
@pytest.mark.parametrize("are_labels_balanced", [False, True])
@pytest.mark.parametrize(
    "data",
    [
        make_blobs(
            [850, 100, 50], centers=[[0, 0], [4, 0], [0, 4]], cluster_std=0.8, random_state=0
        ),
        make_moons((900, 100), noise=0.1, random_state=0),
    ],
    ids=["blobs", "moons"],
)
def test_a_class_that_really_is_large_raises_no_alarm(cls, settings, are_labels_balanced, data):
    X, truth = data
    y = (
        first_of_each(truth, 10)
        if are_labels_balanced
        else np.where(np.arange(1000) < 99, truth, -1)
    )
    assert np.mean(cls(**settings).fit(X, y).transduction_ == truth) > 0.9


@each_model
@pytest.mark.parametrize("class_mass", ["labels", np.arange(1, 11)], ids=["labels", "given"])
def test_class_mass_normalisation_is_the_papers(cls, class_mass):
    X, truth = (values[:300] for values in load_digits(return_X_y=True))
    y = np.where(np.arange(300) < 45, truth, -1)
    plain, model = (cls(gamma=0.01, class_mass=q).fit(X, y) for q in (None, class_mass))
    q = np.bincount(y[:45]) + 1 if isinstance(class_mass, str) else class_mass
    F = q * plain.label_distributions_[45:] / plain.label_distributions_[45:].sum(axis=0)
    assert_allclose(model.label_distributions_[45:], F / F.sum(axis=1, keepdims=True))
    assert_array_equal(model.label_distributions_[:45], plain.label_distributions_[:45])


def test_class_mass_leaves_unreached_rows_and_empty_classes_alone():
    model = LabelPropagation(class_mass=[1, 9])
    with pytest.warns(UserWarning, match="reaches 1"):
        model.fit([[0], [0.1], [50], [99]], [0, -1, 1, -1])
    assert_allclose(model.label_distributions_, [[1, 0], [1, 0], [0, 1], [0.5, 0.5]])


@pytest.mark.parametrize("class_mass", ["even", [1], [1, 0], [1, np.nan]], ids=str)
def test_a_bad_class_mass_is_refused(class_mass):
    with pytest.raises(ValueError, match="class_mass"):
        LabelPropagation(class_mass=class_mass).fit([[0], [1], [2]], [0, -1, 1])


@each_model
def test_class_mass_is_stored_and_may_be_missing_from_a_pickle(cls, tmp_path):
    model = cls(class_mass=[1, 3]).fit([[0], [0.1], [0.2]], [0, -1, 1])
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").class_mass == [1, 3]
    del model.class_mass
    assert pickle.loads(pickle.dumps(model)).get_params()["class_mass"] is None
