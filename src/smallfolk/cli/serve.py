"""`smallfolk serve`."""

import os
import secrets
import sys
import threading
import webbrowser
from typing import Annotated

from cyclopts import Parameter

from smallfolk.text.inert import say


def serve(
    *workflows: Annotated[str, Parameter(help="Workflows of your own to offer too, as FILE.py:NAME.")],
    host: Annotated[
        str, Parameter(help="The address to listen on. 0.0.0.0 opens the page to your network.")
    ] = "127.0.0.1",
    port: Annotated[int, Parameter(help="0 takes any free port.")] = 8765,
    model: Annotated[str | None, Parameter(help="The model that forms start with. Default: auto.")] = None,
    no_browser: Annotated[
        bool, Parameter(negative=(), help="Only print the link.", show_default=False)
    ] = False,
    new_token: Annotated[
        bool, Parameter(negative=(), help="Make a new link, and end the old one.", show_default=False)
    ] = False,
) -> None:
    """Open the web page, for this device or your phone, and an endpoint for chat programs."""
    from smallfolk.web.access import stored_token
    from smallfolk.web.served_workflows import ServedWorkflows
    from smallfolk.web.server import Address, run_server

    served = ServedWorkflows(workflows, model)
    for problem in served.problems:
        say(problem)
    address = Address(host, port)
    token, ticket = stored_token(renew=new_token), secrets.token_hex(24)
    roots = address.roots()
    links = [f"{root}/?token={token}" for root in roots]

    def ready() -> None:
        print("smallfolk is ready at", *links, sep="\n  ", flush=True)
        if address.is_shared:
            _invite(links[-1])
        print("The link is the key to your runs and files. Ctrl-C stops the server.", file=sys.stderr)
        print(
            f"For a chat program, the address is {roots[0]}/v1 and the API key is the token.", file=sys.stderr
        )
        if not no_browser and _has_screen():
            # Not the token, since other users of the machine can read the browser's command line.
            once = links[0].replace(token, ticket)
            threading.Thread(target=webbrowser.open, args=(once,), daemon=True).start()

    run_server(address, served, token, ticket, ready)


def _invite(link: str) -> None:
    import segno

    if "//127.0.0.1:" in link:
        print("This device's network address was not found. Give it as --host ADDRESS.", file=sys.stderr)
        return
    segno.make(link, error="l").terminal(compact=True, border=2)
    print("Scan this on your phone. Nothing is encrypted, so use a network that you trust.", flush=True)


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser over the server's own terminal."""
    return sys.platform in ("darwin", "win32") or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    )
