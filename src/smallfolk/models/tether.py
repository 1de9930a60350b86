"""Run a program, and kill it when standard input closes: `tether.py SCRATCH PROGRAM ARGUMENT...`.

The parent holds the other end of that pipe, and the system closes it however the parent dies.
This file is run by path and imports only the standard library.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time


def main(scratch: str, *command: str) -> None:
    program = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    orphaned = threading.Event()

    def watch() -> None:
        os.read(0, 1)
        orphaned.set()
        program.terminate()  # Ninja's compilers are in process groups of their own, which only it can end.
        time.sleep(1)
        program.kill()

    signal.signal(signal.SIGTERM, lambda *_: program.kill())
    threading.Thread(target=watch, daemon=True).start()
    status = program.wait()
    if orphaned.is_set():
        shutil.rmtree(scratch, ignore_errors=True)
    if sys.platform != "win32" and orphaned.is_set() and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # Workers that the program started.
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main(*sys.argv[1:])
