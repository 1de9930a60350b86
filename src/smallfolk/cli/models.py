"""`smallfolk models`: what can be run by name, and getting it ahead of time."""

from typing import Annotated, Any

from cyclopts import App, Parameter

from smallfolk.cli.console import print_json, print_table
from smallfolk.engine.build import start_tuning, tune
from smallfolk.errors import UsageError
from smallfolk.models import locate, sources
from smallfolk.terminal.view import TerminalView

app = App(name="models", help="List models, and download them.")


@app.command(name="list")
def list_(*, json: Annotated[bool, Parameter(negative=())] = False) -> None:
    """Show the catalogue, and the models that are on this machine.

    Parameters
    ----------
    json
        Print a list of objects.
    """
    rows = locate.listing()
    if json:
        print_json(rows)
        return
    print_table(
        ["Name", "Model", "Size", "Status"],
        [[row["name"], row["title"], f"{row['gigabytes']:.2f} GB", _status(row)] for row in rows],
    )


def _status(row: dict[str, Any]) -> str:
    return ", ".join(word for word, holds in (("downloaded", row["path"]), ("auto", row["auto"])) if holds)


@app.command
def pull(name: str = "auto") -> None:
    """Download a model, converting it if need be, tune the engine, and print the path of the model's file.

    Parameters
    ----------
    name
        A name from `models list`, a model's folder, or hf:OWNER/REPO[:QUANT].
        `auto` tries again for the best model for this machine.
    """
    backend, colon, rest = name.strip().partition(":")
    backend = backend.lower() if colon else ""
    if backend in ("ollama", "openai", "llama"):
        advice = " Use `ollama pull`." if backend == "ollama" else ""
        raise UsageError(f'A model named with "{backend}:" is kept by its own server.{advice}')
    with TerminalView() as listener:
        if backend in ("mlx", "transformers"):
            path = sources.snapshot(rest.strip(), listener)
        else:
            locate.check_name(name)
            start_tuning(listener)
            again = name.strip().lower() == "auto"
            path = (locate.choose_auto(listener) if again else locate.locate(name, listener)).path
            tune(listener)
    print(path)
