"""Counting the terms of documents, for every vectorizer.

Documents are read in blocks. A block's terms are slices of one array of bytes, so no Python string
is made for an occurrence of a term, but only for an entry of the vocabulary.

| Module | Job |
|---|---|
| `documents` | reads the user's collection, in blocks |
| `slices` | holds many strings in one array, and forms their n-grams |
| `characters`, `scripts` | say what kind each character is |
| `hash_table`, `sorting`, `keys` | tell equal slices, and their order |
| `numbering` | gives each term a number |
| `counting` | turns those numbers into a sparse matrix of counts |
| `tallies` | merges the frequencies of terms in separate collections |
| `weighting` | turns counts into TF-IDF |
"""
