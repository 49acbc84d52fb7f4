"""The compiled pieces, each against Python's own strings, dictionaries and sorting."""

import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from chalklearn._text.characters import CONTINUES, CharacterClasses
from chalklearn._text.counting import as_matrix, count_known_terms
from chalklearn._text.documents import listed
from chalklearn._text.hash_table import HashTable
from chalklearn._text.slices import PADDING, from_strings, n_grams, spread, to_strings
from chalklearn._text.sorting import sorted_order
from chalklearn._text.tallies import Tally

# Shared starts of every length, the separator, a surrogate, and characters of one to four bytes.
STRINGS = st.lists(
    st.builds(
        lambda n, end: "a" * n + "".join(end),
        st.integers(0, 23),
        st.lists(st.sampled_from("\0ab\x7fé好\ud800\uffff😀"), max_size=4),
    ),
    max_size=60,
)


@given(STRINGS)
def test_strings_come_back(strings):
    assert to_strings(from_strings(strings)) == strings


@given(STRINGS, STRINGS, STRINGS)
def test_a_growing_table_numbers_as_a_dictionary_does(first, second, queries):
    table, numbers = HashTable(0, 0), {}
    for strings in first, second:
        expected = [numbers.setdefault(x, len(numbers)) for x in strings]
        assert table.add(from_strings(strings)).tolist() == expected
    assert table.find(from_strings(queries)).tolist() == [numbers.get(x, -1) for x in queries]
    assert to_strings(table.strings(np.arange(table.size))) == list(numbers)


def test_long_strings_with_one_hash_stay_apart(monkeypatch):
    monkeypatch.setattr("chalklearn._text.hash_table._hashes", lambda _: np.full(99, 9))
    strings = ["collision one", "collision two", "collision one", "collision one!"]
    assert HashTable(0, 0).add(from_strings(strings)).tolist() == [0, 1, 0, 2]


@given(STRINGS)
def test_the_order_is_pythons(strings):
    strings = list(dict.fromkeys(strings))
    assert [strings[i] for i in sorted_order(from_strings(strings))] == sorted(strings)


def test_a_sort_that_takes_several_calls():
    strings = [f"{i % 70_001:07}{i}" for i in range(140_000)]
    assert [strings[i] for i in sorted_order(from_strings(strings))] == sorted(strings)


def test_n_grams_stay_within_their_groups():
    tokens = spread(from_strings(list("abcde"), np.array([0, 3, 3, 4, 5])), 1)
    runs = n_grams(tokens, 2, 10**30)
    assert (to_strings(runs), runs.offsets.tolist()) == (["a b", "b c", "a b c"], [0, 3, 3, 3, 3])


def test_characters_of_every_size_are_decoded():
    points = [*range(0, sys.maxunicode, 997), 0x7F, 0x80, 0x7FF, 0x800, 0xFFFF, 0x10000, 0x10FFFF]
    text = from_strings(["".join(map(chr, points))]).text
    classes = CharacterClasses(lambda x: ord(x) % 127).of_bytes(text)[:-PADDING]
    assert classes[classes < CONTINUES].tolist() == [point % 127 for point in points]


@pytest.mark.parametrize("n_columns", [1, 2, 255, 2048, 70_000])
@pytest.mark.parametrize("n_rows", [0, 1, 200])
def test_rows_are_counted_and_sorted(n_rows, n_columns):
    rng = np.random.default_rng(0)
    rows = [rng.integers(-1, n_columns, n).tolist() for n in rng.integers(900, size=n_rows)]
    counts = count_known_terms(listed(rows), {j: j for j in range(n_columns)})
    X = as_matrix(counts, counts.tf, n_columns)
    X.check_format(full_check=True)
    assert X.shape == (n_rows, n_columns)
    entries = [entry for row in rows for entry in sorted(Counter(row).items()) if entry[0] >= 0]
    assert list(zip(X.indices.tolist(), X.data.tolist(), strict=True)) == entries
    assert_array_equal(np.diff(X.indptr), [len(set(row) - {-1}) for row in rows])


def test_small_matrices_share_nothing():
    def matrix(terms):
        counts = count_known_terms(listed([terms]), {"a": 0, "b": 1})
        return as_matrix(counts, counts.tf, 2)

    first = matrix("ab")
    first.resize(3, 1)
    assert matrix("bb").toarray().tolist() == [[0, 2]]


@given(st.lists(st.text("abcd", max_size=5), max_size=6), st.integers(0, 6))
def test_merged_tallies_are_the_tally_of_the_whole(documents, cut):
    whole, first, second = (
        Tally.of(listed(x)) for x in (documents, documents[:cut], documents[cut:])
    )
    for merged, expected in zip(first.merge(second), whole, strict=True):
        assert_array_equal(merged, expected)
