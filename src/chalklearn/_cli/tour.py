"""`chalklearn demo`."""

import shlex
import sys

from sklearn.model_selection import cross_val_score

from chalklearn import datasets
from chalklearn._cli.digits import race
from chalklearn._cli.output import say
from chalklearn._cli.reports import show_rules
from chalklearn._tasks.baskets import best_rules
from chalklearn.naive_bayes import MultinomialNB
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import TextVectorizer
from chalklearn.tree import C45Classifier, export_text


def run_tour() -> None:
    for number, stop in enumerate([_tree, _text, _rules, _network], 1):
        say(f"{number}. {stop.__doc__}")
        say()
        stop()
        say()
    program = shlex.quote(sys.argv[0]) if sys.argv[0].endswith("chalklearn") else "chalklearn"
    penguins, baskets = (
        shlex.quote(str(datasets.path(x))) for x in ("penguins", "made_up_baskets")
    )
    say("Now try these, or the same on a file of your own:")
    say()
    say(f"  {program} describe {penguins}")
    say(f"  {program} fit {penguins} --target species --out penguins.chalk")
    say(f"  {program} predict penguins.chalk {penguins} --proba")
    say(f"  {program} explain penguins.chalk {penguins} --row 1")
    say(f"  {program} rules {baskets} --min-support 0.1")


def _tree() -> None:
    """A C4.5 tree tells the Palmer penguins apart, from the raw table."""
    X = datasets.load_penguins()
    y, tree = X.pop("species"), C45Classifier(min_samples_leaf=10)
    for line in export_text(tree.fit(X, y), decimals=1).splitlines():
        say(line)
    say(f"It is right on {cross_val_score(tree, X, y).mean():.0%} of held-out birds.")


def _text() -> None:
    """Naive Bayes reads made-up reviews, in any script."""
    reviews = datasets.load_made_up_reviews()
    model = make_pipeline(TextVectorizer(), MultinomialNB()).fit(reviews.review, reviews.verdict)
    for text in "Hot, fresh and friendly", "送得太慢了":
        say(f"{text}: {model.predict([text])[0]}, {model.predict_proba([text]).max():.0%} sure")


def _rules() -> None:
    """Association rules find what goes together in made-up baskets."""
    show_rules(best_rules(datasets.load_made_up_baskets(), 0.15, 0.7, top=3, max_len=2))


def _network() -> None:
    """One changed import trains scikit-learn's network on handwritten digits, faster."""
    race()
