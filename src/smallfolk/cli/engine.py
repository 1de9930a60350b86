"""`smallfolk engine`: llama.cpp, compiled for this machine."""

from typing import Annotated

from cyclopts import App, Parameter

from smallfolk.engine import build as building
from smallfolk.models.locate import locate
from smallfolk.terminal.view import TerminalView
from smallfolk.text.inert import for_terminal

app = App(name="engine", help="Compile the engine for this machine, or go back to the usual one.")


@app.command
def build(*, model: str | None = None, cpu: Annotated[bool, Parameter(negative=())] = False) -> None:
    """Compile llama.cpp's kernels for this processor, and for its GPU where the tools are installed.

    The first run does this by itself for a processor that gains by it. Every later run uses the result.

    Parameters
    ----------
    model
        The model on which the kernels are compared with the wheel's. By default, a tiny random one.
    cpu
        Leave out the GPU.
    """
    with TerminalView() as listener:
        weights = locate(model, listener).path if model else None
        built_for = building.build(weights, listener, cpu_only=cpu)
    print(for_terminal(f"The engine is built for {built_for}."))


@app.command
def remove() -> None:
    """Delete the compiled engine. Runs then use the wheel's."""
    print("The compiled engine is removed." if building.remove() else "There is no compiled engine.")
