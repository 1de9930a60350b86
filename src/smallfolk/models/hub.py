"""Downloading from the Hugging Face hub.

huggingface_hub throws away a partial file when it is interrupted, so the transfer is done here.
"""

import glob
import hashlib
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

import httpx

from smallfolk.certificates import certificates
from smallfolk.errors import ModelError
from smallfolk.events import Listener, progress
from smallfolk.models.files import downloads_forbidden, need_room, publish

PAUSES = (0.5, 2.0, 5.0)
"""Seconds before each further try at a download that makes no headway."""
GATED_ADVICE = "A private or gated model needs its licence accepted on the hub, and a valid HF_TOKEN."


class Unavailable(ModelError):
    """The hub did not give a model."""

    def __init__(self, repository: str, cause: str, advice: str) -> None:
        super().__init__(f"Cannot get {repository}: {cause}. {advice}")
        self.cause = cause


class Unreachable(Unavailable):
    """The hub did not answer."""


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    digest: str
    """The SHA-256 of a large file, or git's SHA-1 of a small one."""


class _Token(httpx.Auth):
    """httpx drops the token when a request is sent on to another host, such as the hub's file store."""

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if token := _saved_token():
            request.headers["Authorization"] = f"Bearer {token}"
        response = yield request
        if token and response.status_code == 401:  # An expired token must not bar a public model.
            del request.headers["Authorization"]
            yield request


def _saved_token() -> str:
    """HF_TOKEN, or else the token that `hf auth login` saved."""
    if token := os.environ.get("HF_TOKEN") or os.environ.get("HUGGING_FACE_HUB_TOKEN"):
        return token.strip()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    home = Path(os.environ.get("HF_HOME") or cache / "huggingface")
    path = Path(os.environ.get("HF_TOKEN_PATH") or home / "token")
    try:
        return path.expanduser().read_text(encoding="ascii").strip()
    except (OSError, ValueError, RuntimeError):
        return ""


class Repository:
    def __init__(self, name: str) -> None:
        self.name = name
        self._endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        self.files = self._list()

    def _list(self) -> dict[str, RemoteFile]:
        found = {}
        url = f"{self._endpoint}/api/models/{self.name}/tree/main?recursive=true"
        with self._client() as client:
            while url.startswith(self._endpoint + "/"):
                response = client.get(url, timeout=httpx.Timeout(20, connect=5))
                self._check(response)
                try:
                    for item in response.json():
                        digest = (item.get("lfs") or item)["oid"]
                        if set(digest) == {"*"}:  # The hub masks the checksums of what it will not give.
                            raise Unavailable(self.name, "it is gated", GATED_ADVICE)
                        if item["type"] == "file" and _stays_inside(item["path"]) and digest.isalnum():
                            found[item["path"]] = RemoteFile(item["path"], int(item["size"]), digest)
                except (ValueError, KeyError, TypeError, AttributeError) as error:
                    cause = "the answer did not come from a model hub"
                    raise Unreachable(self.name, cause, "Does this network need a login?") from error
                url = response.links.get("next", {}).get("url", "")
        return found

    def download(self, names: Iterable[str], folder: Path, listener: Listener) -> None:
        """Get the files that `folder` lacks. The caller keeps other writers out."""
        try:
            files = [self.files[name] for name in names]
        except KeyError as missing:
            raise ModelError(f"{self.name} lacks {missing.args[0]}.") from None
        job, total, done = f"Downloading {self.name}", sum(file.size for file in files), 0
        told = 0.0

        def report(received: int) -> None:
            nonlocal told
            if time.monotonic() - told > 0.1 and done + received < total:
                told = time.monotonic()
                listener(progress(job, done + received, total, unit="bytes"))

        with self._client() as client:
            for file in files:
                target = folder / file.name
                if not (target.is_file() and _matches(target, file)):
                    self._get(client, file, target, report)
                done += file.size
        listener(progress(job, total, total, unit="bytes"))

    def _get(
        self, client: httpx.Client, file: RemoteFile, target: Path, report: Callable[[int], None]
    ) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f"{target.name}.{file.digest[:16]}.partial")
        for other in target.parent.glob(f"{glob.escape(target.name)}.*.partial"):
            if other != partial:  # Part of a version that the hub has since replaced.
                other.unlink()
        partial.touch()
        need_room(target.parent, file.size - partial.stat().st_size, self.name)
        pauses = iter(PAUSES)
        furthest = partial.stat().st_size
        while partial.stat().st_size < file.size:
            try:
                self._append(client, file, partial, report)
            except (httpx.TransportError, Unreachable):
                if partial.stat().st_size > furthest:
                    furthest, pauses = partial.stat().st_size, iter(PAUSES)
                elif (pause := next(pauses, None)) is not None:
                    time.sleep(pause)
                else:
                    raise
        if not _matches(partial, file):
            partial.unlink()
            raise Unavailable(self.name, f"{file.name} arrived damaged", "Try again.")
        publish(partial, target)

    def _append(
        self, client: httpx.Client, file: RemoteFile, partial: Path, report: Callable[[int], None]
    ) -> None:
        start = partial.stat().st_size
        url = f"{self._endpoint}/{self.name}/resolve/main/{quote(file.name)}"
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        with client.stream("GET", url, headers=headers) as response:
            self._check(response)
            with partial.open("ab" if response.status_code == 206 else "wb") as output:
                for chunk in response.iter_bytes():
                    output.write(chunk)
                    output.flush()  # Ctrl-C ends this thread without closing the file.
                    report(output.tell())
                    if output.tell() > file.size:
                        return
                if output.tell() < file.size:
                    raise httpx.ReadError("the download ended early")

    @contextmanager
    def _client(self) -> Iterator[httpx.Client]:
        if downloads_forbidden():
            raise Unreachable(self.name, "HF_HUB_OFFLINE forbids downloads", "Unset it, and try again.")
        try:
            with httpx.Client(
                headers={"User-Agent": "smallfolk"},
                auth=_Token(),
                verify=certificates(),
                follow_redirects=True,
                timeout=httpx.Timeout(60, connect=10),
            ) as client:
                yield client
        except (httpx.HTTPError, httpx.InvalidURL, ImportError) as error:
            # ImportError is how httpx refuses a SOCKS proxy. A protocol error may quote the token's header.
            detail = type(error).__name__ if isinstance(error, httpx.LocalProtocolError) else str(error)
            cause = f"the model hub cannot be reached ({detail or type(error).__name__})"
            advice = "Check the connection and try again; a download goes on from where it stopped."
            raise Unreachable(self.name, cause, advice) from error

    def _check(self, response: httpx.Response) -> None:
        status = response.status_code
        if status in (401, 403):
            advice = f"Check the name. {GATED_ADVICE}"
            raise Unavailable(self.name, f"the model hub refuses it (HTTP {status})", advice)
        if status == 429 or status >= 500:
            raise Unreachable(self.name, f"the model hub is busy or down (HTTP {status})", "Try again later.")
        if not response.is_success:
            raise Unavailable(self.name, f"the model hub does not have it (HTTP {status})", "Check the name.")


def _stays_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # It splits at both kinds of slash, and knows drives.
    return not path.anchor and ".." not in path.parts


def _matches(path: Path, file: RemoteFile) -> bool:
    if path.stat().st_size != file.size:
        return False
    digest = hashlib.sha256() if len(file.digest) == 64 else hashlib.sha1(b"blob %d\0" % file.size)
    with path.open("rb") as opened:
        return hashlib.file_digest(opened, lambda: digest).hexdigest() == file.digest
