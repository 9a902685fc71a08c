import sys

from app.commands.terminal import ProgressBar, result_row
from engine.schema.voices import CallResult, Label, Reading, Reason, Role, Voice


def test_a_terminal_gets_a_bar_for_each_stage_and_a_pipe_gets_none(capsys, monkeypatch):
    for is_terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=is_terminal: answer)
        with ProgressBar() as progress:
            progress("loading", 1.5, 4)
            progress.print("a result")
            progress("fitting", 0, 9)
        printed = capsys.readouterr()
        assert printed.out == "a result\n"
        assert ("loading:  38%" in printed.err, "fitting:   0%" in printed.err) == (is_terminal, is_terminal)


def test_a_row_with_unclear_roles_gives_both_readings():
    voices = tuple(Voice(n, 0, Role.UNKNOWN, False, Reading(each)) for n, each in enumerate((Label.FEMALE, Label.MALE)))
    result = CallResult(Reading(Label.UNCERTAIN, reason=Reason.ROLES_UNCLEAR), None, voices, (), 9.0)
    row = result_row("a\n.wav", result)
    assert row.startswith("uncertain") and row.endswith(r"a\n.wav  (not sure which voice is the caller; woman or man)")
