from types import SimpleNamespace

from chalklearn._core.progress import progress


def test_a_terminal_gets_a_bar_and_text_stays_text(monkeypatch, capsys):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "120"}.items():
        monkeypatch.setenv(name, value)
    with progress(SimpleNamespace(verbose=True), 4) as report:
        report.advance(validation_loss=0.25)
        report.say("[bold]as typed")
    printed = capsys.readouterr().out
    assert "━" in printed
    assert "1/4" in printed
    assert "validation loss = 0.25" in printed
    assert "[bold]as typed" in printed
    assert "Iteration" not in printed
