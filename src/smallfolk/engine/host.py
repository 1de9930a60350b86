"""The engine's process: llama.cpp's server from the xllamacpp wheel, set up from JSON in argv[1].

It is run by path, and imports nothing of smallfolk.
"""

import json
import os
import sys
import threading


def main(settings: str) -> None:
    import xllamacpp

    params = xllamacpp.CommonParams()
    for path, value in json.loads(settings).items():
        *parents, name = path.split(".")
        owner = params
        for parent in parents:
            owner = getattr(owner, parent)
        setattr(owner, name, value)
    params.api_keys = [os.environ["LLAMA_API_KEY"]]
    _server = xllamacpp.Server(params)
    threading.Event().wait()


if __name__ == "__main__":
    main(sys.argv[1])
