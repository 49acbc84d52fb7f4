import pytest
from pandas.testing import assert_frame_equal

from chalklearn import datasets, read_table
from chalklearn.tree import ID3Classifier


@pytest.mark.parametrize("name", ["penguins", "weather", "loans", "made_up_reviews"])
def test_a_file_reads_as_its_loader_does(name):
    assert_frame_equal(read_table(datasets.path(name)), getattr(datasets, f"load_{name}")())


@pytest.mark.parametrize(
    ("table", "root", "n_leaves"),
    [(datasets.load_weather(), "outlook", 5), (datasets.load_loans(), "house", 3)],
    ids=["weather", "loans"],
)
def test_the_textbook_tables_give_the_textbooks_trees(table, root, n_leaves):
    tree = ID3Classifier().fit(table.iloc[:, :-1], table.iloc[:, -1])
    assert (table.columns[tree.tree_.feature[0]], tree.get_n_leaves()) == (root, n_leaves)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match="made_up_baskets"):
        datasets.path("iris")
