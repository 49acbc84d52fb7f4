"""Whole commands, from reading the file to writing the result, once their imports are done."""

import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.workload import OURS, Contender, Unavailable, Workload


def _run(*arguments: Any) -> str:
    from typer.testing import CliRunner

    from chalklearn._cli import app

    result = CliRunner().invoke(app, list(map(str, arguments)))
    if result.exit_code:
        raise RuntimeError(result.stderr)
    return result.stdout


def _penguins(_: Path | None) -> Path:
    from chalklearn import datasets

    return datasets.path("penguins")


def _adult(data: Path | None) -> Path:
    if data is None or not (file := data / "tables" / "adult_train.csv.gz").exists():
        raise Unavailable("It needs DATA/tables/adult_train.csv.gz.")
    return file


def _fitting(load: Any, target: str) -> Workload:
    def fit(file: Path) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            return json.loads(
                _run("fit", file, "--target", target, "--out", f"{folder}/m", "--json")
            )

    def quality(_: Path, report: Any) -> str:
        return f"{report['model']}, best of {len(report['ranking']) - 1}, {report['score']:.2%}"

    return Workload(load, {OURS: Contender(fit, quality)})


def _clustering(load: Any) -> Workload:
    def cluster(file: Path) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            return json.loads(_run("cluster", file, "--out", f"{folder}/rows", "--json"))

    def quality(_: Path, report: Any) -> str:
        return f"{report['k']} clusters in {report['groups']} groups"

    return Workload(load, {OURS: Contender(cluster, quality)})


def _predicting(n_copies: int) -> Workload:
    def write_rows(file: Path) -> Any:
        folder = tempfile.TemporaryDirectory()
        header, _, rows = file.read_text().partition("\n")
        Path(folder.name, "rows").write_text(f"{header}\n{rows * n_copies}")
        return folder

    def prepare(file: Path) -> Any:
        folder = write_rows(file)
        _run("fit", file, "--target", "species", "--model", "logistic", "--out", f"{folder.name}/m")
        return folder

    def predict(folder: Any) -> Path:
        model, rows, out = (Path(folder.name, name) for name in ("m", "rows", "out"))
        _run("predict", model, rows, "--out", out)
        return out

    def quality(_: Any, out: Path) -> str:
        return f"{len(out.read_bytes().splitlines()) - 1:,} rows written"

    def copy(folder: Any) -> Path:
        import pandas as pd

        pd.read_csv(Path(folder.name, "rows")).to_csv(out := Path(folder.name, "out"), index=False)
        return out

    contenders = {
        OURS: Contender(predict, quality, prepare=prepare),
        "pandas, read and write only": Contender(copy, quality, "pandas", write_rows),
    }
    return Workload(_penguins, contenders)


WORKLOADS = {
    "`fit` on the penguins": _fitting(_penguins, "species"),
    "`fit` on Adult": _fitting(_adult, "income"),
    "`cluster` on the penguins": _clustering(_penguins),
    "`cluster` on Adult": _clustering(_adult),
    "`predict` on 103,200 penguins": _predicting(300),
    "`predict` on 1,032,000": _predicting(3000),
}
