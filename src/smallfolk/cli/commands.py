"""The table of subcommands, and the way from a command line to one of them."""

import shutil
import textwrap
from importlib import import_module

from smallfolk.errors import UsageError
from smallfolk.text.inert import for_terminal
from smallfolk.workflows.registry import BUILT_IN, find_workflow, sources

# Each is the `app`, or the function of its own name, in the module of that name.
COMMANDS = {
    "chat": "Talk with your documents, with the models kept loaded.",
    "runs": "List, show, resume, fork, export and delete past runs.",
    "library": "Add, search, list and remove your documents, in collections.",
    "memory": "See and change what smallfolk remembers.",
    "models": "List and download models.",
    "engine": "Compile the engine for this machine.",
    "doctor": "Check this machine, and measure its speed.",
    "serve": "Open the web page, and an OpenAI-compatible endpoint for chat programs.",
    "mcp": "Serve the workflows and your library to another assistant, over MCP.",
    "completion": "Print the script that makes Tab complete commands in bash, zsh or fish.",
}
# Their flags are those of the workflow that is named next.
RUN = {
    "run": "Run a workflow of your own: smallfolk run FILE.py:NAME",
    "batch": "Run a workflow for each row of a file: smallfolk batch WORKFLOW FILE",
}
HELP_FLAGS = ("--help", "-h", "help")


def dispatch(arguments: list[str]) -> None:
    name, *rest = arguments or ["--help"]
    if name in HELP_FLAGS:
        print(_help())
    elif name == "--version":
        from importlib.metadata import version

        print(version("smallfolk"))
    elif name in COMMANDS and name != "runs":
        _call(find_command(name), name, rest)
    else:
        from smallfolk.runs.file_use import noting_reads

        with noting_reads():  # From before a workflow's file is loaded, since that may read others.
            _dispatch_run(name, rest)


def _dispatch_run(name: str, rest: list[str]) -> None:
    if name == "batch":
        from smallfolk.cli.batch import command

        named = rest[0] if rest and rest[0] not in HELP_FLAGS else None
        _call(command(named), name, rest[1:] if named else ["--help"])
    elif name != "run":
        _call(find_command(name), name, rest)
    elif rest and rest[0] not in HELP_FLAGS:
        _call(_workflow(rest[0]), "run", rest[1:])
    elif rest:
        print("Usage: smallfolk run FILE.py:NAME [FLAGS]\n\nIts flags: smallfolk run FILE.py:NAME --help")
    else:
        raise UsageError("Name the workflow to run, as in `smallfolk run FILE.py:NAME`.")


def find_command(name: str) -> object:
    if name in COMMANDS:
        module = import_module(f"smallfolk.cli.{name}")
        return getattr(module, "app", None) or getattr(module, name)
    if name not in BUILT_IN and name not in (known := sources()):
        from difflib import get_close_matches

        close = get_close_matches(name, [*known, *RUN, *COMMANDS], n=1)
        hint = f'Did you mean "{close[0]}"?' if close else "See `smallfolk --help`."
        raise UsageError(f'There is no command "{name}". {hint}')
    return _workflow(name)


def _workflow(name: str) -> object:
    from smallfolk.cli.declared import command_for

    return command_for(find_workflow(name))


def _call(command: object, name: str, arguments: list[str]) -> None:
    from cyclopts import App, CycloptsError

    root = App(
        name="smallfolk",
        help_format="plaintext",
        version_flags=(),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    assert callable(command)
    root.command(command, name=name)
    try:
        root([name, *arguments], print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise UsageError(f"{error}\nSee `smallfolk {name} --help`.") from None


def _help() -> str:
    installed = {name: f"From {source}" for name, source in sources().items() if name not in BUILT_IN}
    width = max(40, shutil.get_terminal_size().columns - 1)
    lines = [
        "Usage: smallfolk COMMAND [FLAGS]",
        "",
        "Teams of AI agents on small models, on your own device.",
    ]
    for title, commands in (("Workflows", BUILT_IN | installed | RUN), ("Other commands", COMMANDS)):
        lines += ["", f"{title}:"]
        for name, summary in commands.items():
            lines.append(
                textwrap.fill(summary, width, initial_indent=f"  {name:<10} ", subsequent_indent=" " * 13)
            )
    return for_terminal("\n".join([*lines, "", "Each command has its own --help."]))
