"""Every example in the docs runs and prints what the page says, and every link leads somewhere."""

import re
import runpy

import pytest

from tests.helpers import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)


def pages_with(pattern):
    pages = [page for page in PAGES if re.search(pattern, page.read_text("utf-8"))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with(EXAMPLE)
def test_examples(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for code, expected in EXAMPLE.findall(page.read_text("utf-8")):
        exec(code, namespace)
        assert capsys.readouterr().out == expected


def test_the_table_of_our_names_is_current():
    names = runpy.run_path(str(ROOT / "docs" / "names.py"))
    assert names["PAGE"].read_text("utf-8") == names["updated_page"](), "Run docs/names.py."


@pages_with(r"\]\(")
def test_links(page):
    """A link whose text is `a_name` and whose target is a source file must define that name."""
    for text, target in re.findall(r"\[([^]]*)\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        path = page.parent / target
        assert path.exists(), target
        if path.suffix == ".py" and (name := re.fullmatch(r"`(\w+)`", text)):
            assert re.search(rf"(def|class) {name[1]}\b", path.read_text("utf-8")), text
