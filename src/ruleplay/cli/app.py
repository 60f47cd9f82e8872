"""The command groups that the other modules of this package add their commands to."""

import typer

app = typer.Typer(
    help="Write the rules of a game or puzzle, and get a very fast simulator.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
experiment = typer.Typer(help="Reproduce a published table.", no_args_is_help=True)
app.add_typer(experiment, name="experiment")
