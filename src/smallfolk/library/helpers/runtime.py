"""Getting a helper model, and running it."""

import atexit
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from smallfolk import settings
from smallfolk.errors import ModelError, StoreError
from smallfolk.events import Event, Listener
from smallfolk.models.files import publish, writing
from smallfolk.models.sources import fetch, repository_folder
from smallfolk.runs import tell

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

PACKAGES = ("onnxruntime", "onnx", "tokenizers")
CHECKPOINT = ("config.json", "tokenizer.json", "model.safetensors")
CONVERTED = "converted-1/model.onnx"  # Raise the number when the conversion changes.
RETRY_SECONDS = 600
WINDOW = 512
MOST_PAIRED = 160
"""Tokens kept of a question or claim that is paired with a text."""
OVERLAP = 64

# One call already uses every core, so a second beside it would only take more memory.
_running = threading.Lock()
# The runtime aborts the process if Python shuts down in the middle of a call.
atexit.register(_running.acquire, timeout=5)


class Model:
    """A loaded model and its tokenizer."""

    def __init__(self, folder: Path, weights: str) -> None:
        # Its builds report to their maker unless this is set before they load.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError as error:
            raise ModelError(f"The runtime of the helper models does not load: {error}.") from error
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = settings.number_setting("threads") or 0
        options.log_severity_level = 4
        # Idle threads would spin, and take cores from the language model.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(folder / weights, options, ["CPUExecutionProvider"])
            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        except Exception as error:  # The runtime's errors share no other base.
            raise ModelError(f"Its files are damaged: delete {folder}.") from error
        self._inputs = [given.name for given in self._session.get_inputs()]

    def tokens(self, text: str) -> list[int]:
        """A "[SEP]" in the text stays text."""
        encoded = self.tokenizer.encode(
            text.encode(errors="replace").decode(),
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )
        return list(encoded.ids)

    def run(self, first: list[int], second: list[int] | None = None) -> "NDArray[np.float32]":
        """The output for one text, or for a pair.

        There are no batches: a CPU gains little from them, and a quantised model's results depend on them.
        """
        import numpy as np

        marks = self.tokenizer.encode(("", ""), padding=None)
        opening, *between, closing = marks.ids
        if second is None:
            lead, rest = [opening, *first, closing], []
        else:
            lead, rest = [opening, *first, *between], [*second, closing]
        inputs = {
            "input_ids": lead + rest,
            "token_type_ids": [0] * len(lead) + [list(marks.type_ids)[-1]] * len(rest),
            "attention_mask": [1] * len(lead + rest),
        }
        arrays = {name: np.array([inputs[name]], np.int64) for name in self._inputs}
        with _running:
            output: NDArray[np.float32] = self._session.run(None, arrays)[0][0]
        return output


def windows(tokens: list[int], beside: list[int]) -> Iterator[list[int]]:
    """A text in overlapping parts that each fit the model beside another text."""
    room = WINDOW - 4 - len(beside)
    for start in range(0, max(1, len(tokens) - OVERLAP), room - OVERLAP):
        yield tokens[start : start + room]


@dataclass
class Helper:
    """A model that is fetched when first needed, and may be absent."""

    name: str
    repository: str
    megabytes: int
    """The size of its download."""
    without: str
    """What the user gets when it cannot be had."""
    switch: str = "checkers"
    """The setting that turns it off."""
    weights: str = CONVERTED
    _model: Model | None = field(default=None, repr=False)
    _next_try: float = field(default=0.0, repr=False)
    _loading: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def load(self, listener: Listener = tell) -> Model | None:
        """The model, or None if it is switched off or cannot be had. A notice then says why."""
        if not self.is_on():
            return None
        with self._loading:
            if self._model is None and time.monotonic() >= self._next_try:
                try:
                    self._model = Model(self._folder(listener), self.weights)
                except (ModelError, StoreError) as error:
                    self._next_try = time.monotonic() + RETRY_SECONDS
                    listener(Event("notice", f"Without the {self.name}, {self.without}. {error}"))
            return self._model

    def is_on(self) -> bool:
        return not settings.is_off(self.switch)

    def is_here(self) -> bool:
        """Whether it can be used without a download."""
        folder = repository_folder(self.repository)
        return (folder / self.weights).is_file() and (folder / "tokenizer.json").is_file()

    def _folder(self, listener: Listener) -> Path:
        for package in PACKAGES:  # Asked first, so that nothing is downloaded in vain.
            if find_spec(package) is None:
                raise ModelError(f"The package {package} is not installed.")
        folder = repository_folder(self.repository)
        if self.is_here():
            return folder
        if self.weights != CONVERTED:
            return self._download(("tokenizer.json", self.weights), listener)
        target = folder / CONVERTED
        with writing(target.parent, self.repository, listener):
            if not self.is_here():  # Another process may have made it meanwhile.
                self._download(CHECKPOINT, listener)
                _convert(folder, target)
        return folder

    def _download(self, files: tuple[str, ...], listener: Listener) -> Path:
        def relabel(event: Event) -> None:
            # A notice inside a step is shown only when the step ends, so the progress bar says it too.
            label = f"Downloading the {self.name} ({self.megabytes} MB, once)"
            listener(replace(event, text=label) if event.kind == "progress" else event)

        if not (repository_folder(self.repository) / files[-1]).is_file():
            text = (
                f"The {self.name} is {self.repository}: {self.megabytes} MB, downloaded once. "
                f"SMALLFOLK_{self.switch.upper()}=off does without it."
            )
            listener(Event("notice", text))
        return fetch(self.repository, files, relabel)


def _convert(folder: Path, target: Path) -> None:
    from smallfolk.library.helpers.convert import convert

    partial = target.with_suffix(".partial")
    try:
        convert(folder, partial)
    except (ValueError, KeyError) as error:
        raise ModelError(f"Its files are damaged: delete {folder}.") from error
    publish(partial, target)
    (folder / "model.safetensors").unlink()
