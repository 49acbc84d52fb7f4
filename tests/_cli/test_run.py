"""`chalklearn run` behaves as `python` does, and then lists what it swapped."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.subprocess


@pytest.fixture
def run(tmp_path):
    (tmp_path / "work").mkdir()

    def run(code, *arguments, options=(), program=("-m", "chalklearn", "run")):
        source = code if isinstance(code, bytes) else textwrap.dedent(code).encode()
        (tmp_path / "work" / "script.py").write_bytes(source)
        command = [sys.executable, *program, *options, "work/script.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run


@pytest.mark.parametrize(
    "code",
    [
        "import sys; print(sys.argv, __name__, __file__, sys.path[0], 'numpy' in sys.modules)",
        "import sys; print('so far'); sys.exit(3)",
        "raise SystemExit('a message')",
        "def f():\n    raise ValueError('bad')\nf()",
        "1 +",
        "import atexit, pickle\nclass A: pass\natexit.register(lambda: print(pickle.dumps(A())))",
        b"\xef\xbb\xbfprint(ascii('\xc3\xa9'))\r\n",
        b"# coding: latin-1\nprint(ascii('\xe9'))",
    ],
)
def test_a_script_runs_as_under_python(run, code):
    arguments = "--help", "--keep", "x", "--", "-v"
    expected, found = run(code, *arguments, program=()), run(code, *arguments)
    assert (found.returncode, found.stdout) == (expected.returncode, expected.stdout)
    assert found.stderr == expected.stderr + "chalklearn swapped: nothing\n"


def test_a_file_that_is_left_open_is_flushed(run, tmp_path):
    run("file = open('out', 'w')\ndef f(): file.write('kept')\nf()")
    assert (tmp_path / "out").read_text() == "kept"


def test_the_listing_covers_every_process(run):
    script = """
        import multiprocessing

        def library(_):
            from sklearn.naive_bayes import GaussianNB
            return GaussianNB.__module__.partition(".")[0]

        if __name__ == "__main__":
            from sklearn.datasets import load_iris
            from sklearn.dummy import DummyClassifier
            from sklearn.linear_model import Ridge
            from sklearn.metrics import r2_score
            from sklearn.model_selection import cross_val_score
            from sklearn.neighbors import KNeighborsClassifier
            from sklearn.preprocessing import OneHotEncoder

            model = KNeighborsClassifier(metric="nan_euclidean")
            print(cross_val_score(model, *load_iris(return_X_y=True), n_jobs=2).min() > 0.9)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(*pool.map(library, [0]))
    """
    result = run(script, options=["--keep", "Ridge"])
    assert result.stdout.split() == ["True", "chalklearn"]
    assert result.stderr.splitlines() == [
        "chalklearn swapped: GaussianNB, KNeighborsClassifier",
        "not swapped: Ridge, as you asked",
        "not swapped: KNeighborsClassifier, in some calls: metric='nan_euclidean' is not offered",
        "not swapped: DummyClassifier, OneHotEncoder, which chalklearn does not have",
    ]


def test_bad_input_gets_one_line(run, tmp_path):
    result = run("print(1)", options=["--keep", "Rigde"])
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.endswith("Did you mean 'Ridge'?\n")
    assert "%load_ext" in run("print(1)", options=["work.ipynb"]).stderr
    result = run("print(1)", options=["missing.py"])
    assert (result.returncode, result.stderr) == (
        1,
        "error: 'missing.py': No such file or directory.\n",
    )
