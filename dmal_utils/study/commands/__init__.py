"""The commands about a table of records.

Tables go to standard output, and notes to standard error. Heavy imports wait for a command to run.
"""

import typer

from dmal_utils.study.commands import questions, results, setup
from dmal_utils.study.commands.terminal import in_terminal
from dmal_utils.study.flags import with_study_flags

app = typer.Typer(no_args_is_help=True, add_completion=False)

_PANELS = {
    "Set up a study": (setup.columns, setup.init),
    "Results": (
        results.decide,
        results.effects,
        results.summary,
        results.drivers,
        results.rule,
        results.allocate,
        results.report,
    ),
    "Ask experts": (questions.ask, questions.suggest, questions.answer, questions.experts),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(in_terminal()(with_study_flags(_command)))  # type: ignore[arg-type]
