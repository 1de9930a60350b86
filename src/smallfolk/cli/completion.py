"""`smallfolk completion`: a script for the shell, made from all the commands at once."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from smallfolk.cli import batch
from smallfolk.cli.commands import COMMANDS, RUN, find_command
from smallfolk.workflows.registry import sources


def completion(shell: Annotated[Literal["bash", "zsh", "fish"], Parameter(help="Your shell.")], /) -> None:
    """Print the script that makes Tab complete commands and flags. Have your shell read it as it starts.

    bash: smallfolk completion bash > ~/.smallfolk.bash; echo '. ~/.smallfolk.bash' >> ~/.bashrc

    zsh: smallfolk completion zsh > ~/.zfunc/_smallfolk, with ~/.zfunc in your fpath

    fish: smallfolk completion fish > ~/.config/fish/completions/smallfolk.fish
    """
    root, batches = App(name="smallfolk", help_format="plaintext"), App(name="batch", help=RUN["batch"])
    for name in (*sources(), *COMMANDS):
        command = find_command(name)
        assert callable(command)
        root.command(command, name=name)
    for name in sources():
        batches.command(batch.command(name, called=name))
    root.command(batches)
    root.command(_run, name="run", help=RUN["run"])
    print(root.generate_completion(shell=shell))


def _run(file: Path, /) -> None:
    """Only its signature is used. The flags of a user's workflow are not known in advance."""
