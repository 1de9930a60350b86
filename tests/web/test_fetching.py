import asyncio
import gzip
import os
import shutil
import socket
import ssl
import subprocess
import time
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk.errors import UsageError
from smallfolk.tools.web import (
    Fetcher,
    FetchError,
    cache,
    fetcher,
    guard,
    read_page,
    search_web,
    typed_address,
)
from tests.library.documents import pdf
from tests.web.server import running


@pytest.fixture
def site():
    with running() as served:
        yield served


@pytest.fixture
def other():
    with running() as served:
        yield served


def open_fetcher(**limits):
    return Fetcher(allow_private_hosts=True, pause=0, **limits)


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 192.0.0.200 "  # noqa: SIM905
    ":: ::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::127.0.0.1 64:ff9b:1::1".split(),
)
def test_private_addresses_are_told_without_connecting(address):
    assert not guard.is_public(address)


def test_public_addresses_are_told_without_connecting():
    assert guard.is_public("93.184.216.34")
    assert guard.is_public("2606:2800:220:1::1")


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_changes_nothing(ip):
    wrapped = [f"::ffff:{ip}", f"64:ff9b::{ip}", f"2002:{int(ip) >> 16:x}:{int(ip) & 0xFFFF:x}::1"]
    assert {guard.is_public(address) for address in wrapped} == {guard.is_public(str(ip))}


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "LOCALHOST", "127.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "a@127.0.0.1"]
)
async def test_a_found_address_cannot_reach_this_device_in_any_spelling(site, host):
    site.serve("/", "secret")
    with pytest.raises(FetchError, match="allow private hosts"):
        await Fetcher().get(f"http://{host}:{site.server_port}/")
    assert not site.requests


async def test_a_typed_address_may_redirect_only_within_its_own_server(site, other):
    site.serve("/page", "mine")
    assert (await Fetcher().get(site.serve("/a", status=302, Location="page"), typed=True)).body == b"mine"
    away = site.serve("/b", status=302, Location=other.serve("/", "theirs"))
    with pytest.raises(FetchError, match="private host"):
        await Fetcher().get(away, typed=True)
    assert not other.requests
    assert (await open_fetcher().get(away)).body == b"theirs"


async def test_the_connection_goes_to_the_address_that_was_checked(site, monkeypatch):
    looked_up, real = [], socket.getaddrinfo

    def look_up(host, *rest, **options):
        looked_up.append(host)
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(guard, "is_public", lambda address: address == "127.0.0.1")
    site.serve("/", "news")
    assert (await Fetcher().get(f"http://news.test:{site.server_port}/")).body == b"news"
    assert looked_up.count(b"news.test") == 1
    assert site.requests[0].headers["Host"] == f"news.test:{site.server_port}"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
async def test_a_certificate_is_checked_against_the_name_and_not_the_address(tmp_path, monkeypatch):
    pem = tmp_path / "both.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    names = ["-addext", "subjectAltName=DNS:localhost", "-keyout", tmp_path / "key", "-out", pem]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem, tmp_path / "key")
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))  # OpenSSL then takes it for the system's store.
    monkeypatch.setattr(fetcher, "certificates", fetcher.certificates.__wrapped__)
    monkeypatch.setattr(fetcher, "resolve", lambda *_, **__: asyncio.sleep(0, ["127.0.0.1"]))
    with running(tls) as site:
        site.serve("/", "safe")
        assert (await open_fetcher().get(f"https://localhost:{site.server_port}/")).body == b"safe"
        with pytest.raises(FetchError, match="certificate"):
            await open_fetcher().get(f"https://127.0.0.1:{site.server_port}/")


async def test_the_users_proxy_is_used_and_the_guard_still_holds(site, other, monkeypatch):
    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **named: real("127.0.0.1", *rest, **named))
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    other.serve(url := f"http://news.test:{site.server_port}/", "by proxy")
    with pytest.raises(FetchError, match="private host"):
        await Fetcher().get(url)
    assert (await open_fetcher().get(url)).body == b"by proxy"
    assert (other.paths, site.paths) == ([url], [])


async def test_the_cache_serves_found_pages_for_an_hour_and_never_past_the_guard(site, home):
    url = site.serve("/", "first")
    await open_fetcher().get(url)
    site.serve("/", "second")
    assert (await open_fetcher().get(url + "#part")).body == b"first"
    assert (await open_fetcher().get(url, typed=True)).body == b"second"
    with pytest.raises(FetchError, match="private host"):
        await Fetcher().get(url)
    for file in (home / "cache/web").iterdir():
        os.utime(file, (0, time.time() - cache.FRESH_SECONDS - 1))
    assert (await open_fetcher().get(url)).body == b"second"


async def test_the_size_cap_counts_unpacked_bytes_and_never_holds_more(site):
    small = site.serve("/small", gzip.compress(b"fine"), Content_Encoding="gzip")
    assert (await open_fetcher().get(small)).body == b"fine"
    bomb = site.serve("/bomb", gzip.compress(bytes(30_000_000)), Content_Encoding="gzip")
    tracemalloc.start()
    try:
        with pytest.raises(FetchError, match="limit of 1 MB"):
            await open_fetcher(max_bytes=1_000_000).get(bomb)
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


async def test_a_server_that_drips_is_given_up_on(site):
    def drip(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        for _ in range(200):
            request.wfile.write(b"x")
            time.sleep(0.02)

    with pytest.raises(FetchError, match=r"within 0\.3 seconds"):
        await open_fetcher(seconds=0.3).get(site.serve("/", drip))


async def test_passing_failures_are_tried_again_and_lasting_ones_are_not(site):
    answers = iter([(503, {"Retry-After": 0}, b""), (200, {"Content-Length": 99}, b"cut"), (200, {}, b"ok")])
    assert (await open_fetcher().get(site.serve("/a", lambda _: next(answers)))).body == b"ok"
    for path, status, wait in (("/b", 500, 0), ("/c", 404, 0), ("/d", 429, 3600)):
        with pytest.raises(FetchError, match=str(status)):
            await open_fetcher().get(site.serve(path, status=status, Retry_After=wait))
    assert site.paths == ["/a"] * 3 + ["/b"] * 3 + ["/c", "/d"]


async def test_a_host_gets_a_few_requests_at_a_time(site):
    active, counts = [], []

    def slow(request):
        active.append(request)
        counts.append(len(active))
        time.sleep(0.1)
        active.remove(request)
        return 200, {}, b"ok"

    shared, url = open_fetcher(), site.serve("/", slow)
    await asyncio.gather(*(shared.get(f"{url}?{n}") for n in range(10)))
    assert 1 < max(counts) <= fetcher.PER_HOST


@pytest.mark.parametrize(
    ("body", "kind", "text"),
    [
        ("<p>Grüße, “Zoë”.</p>".encode("cp1252"), "text/html; charset=ISO-8859-1", "Grüße, “Zoë”."),
        ('<meta charset="shift_jis"><p>日本語です。</p>'.encode("shift_jis"), "text/html", "日本語です。"),
        ('<meta charset="windows-1251"><p>Привет, мир.</p>'.encode("cp1251"), "text/html", "Привет, мир."),
        ("\ufeff<p>Zoë is in.</p>".encode(), "text/html; charset=latin-1", "Zoë is in."),
        ("<p>Zoë is in.</p>".encode(), "text/html; charset=nonsense", "Zoë is in."),
        (b"a <b> c\r\nd", "text/plain", "a <b> c\nd"),
        (pdf(["A paper."]), "application/octet-stream", "A paper."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_page_is_read_in_its_own_charset_and_format(site, body, kind, text):
    assert (await read_page(open_fetcher(), site.serve("/", body, kind))).text == text


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ({"body": "<p>Go away.</p>", "status": 403}, "403 Forbidden"),
        ({"body": b"\x89PNG", "kind": "image/png"}, "an image"),
        ({"body": b"PK", "kind": "application/zip"}, "application/zip"),
        ({"body": "<title>App</title><script>x()</script>"}, "no text"),
        ({"body": "<noscript>Turn on scripts.</noscript>"}, "may need JavaScript"),
        ({"body": b"plain", "Content_Encoding": "gzip"}, "damaged"),
        ({"status": 302, "Location": "/"}, "redirects more than"),
        ({"status": 302, "Location": "mailto:a@example.org"}, "not a web address"),
    ],
)
async def test_an_unreadable_page_says_why(site, answer, reason):
    page = await read_page(open_fetcher(), site.serve("/", **answer))
    assert reason in page.unread_reason
    assert not page.passages


def test_a_typed_address_is_completed_or_refused():
    assert typed_address(" example.org/a ") == "https://example.org/a"
    assert typed_address("localhost:8080") == "http://localhost:8080"
    for wrong in ("", "ftp://example.org", "two words", "http://a:99999", "/home/me/feed.xml"):
        with pytest.raises(UsageError, match="not a web address"):
            typed_address(wrong)


async def test_searxng_gives_distinct_web_results(site):
    hit = {"title": "Tides", "url": "https://example.org/t", "content": None}
    site.serve_json("/search", {"results": [hit, hit, {"url": "javascript:x"}]})
    found = await search_web(Fetcher(), "tides & moon?", searxng=site.url + "/")
    assert [(result.title, result.url) for result in found.results] == [("Tides", "https://example.org/t")]
    assert site.paths == ["/search?q=tides+%26+moon%3F&format=json"]


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ({"status": 403}, "search.formats"),
        ({"body": "<p>"}, "not SearXNG"),
        ({"body": '{"results": []}'}, "nothing"),
    ],
)
async def test_a_failed_search_says_why(site, answer, problem):
    site.serve("/search", **answer)
    assert problem in (await search_web(Fetcher(), "tides", searxng=site.url)).problem


async def test_only_duckduckgo_gets_the_query_and_it_is_tried_again(monkeypatch):
    engines = pytest.importorskip("ddgs.engines").ENGINES["text"]
    from ddgs.results import TextResult

    limited, hit = [], [TextResult("Tides", "https://example.org/t", "Tides rise.")]
    asked, answers = [], iter([limited, hit, limited, limited])
    monkeypatch.setattr("smallfolk.tools.web.search.PAUSES", (0,))
    for engine in engines.values():
        monkeypatch.setattr(engine, "search", lambda self, *_, **__: asked.append(self.name) or next(answers))
    assert (await search_web(Fetcher(), "tides")).results[0].url == "https://example.org/t"
    assert "blocking" in (await search_web(Fetcher(), "tides")).problem
    monkeypatch.delitem(engines, "duckduckgo")
    assert "SearXNG" in (await search_web(Fetcher(), "tides")).problem
    assert asked == ["duckduckgo"] * 4


async def test_a_run_for_an_outsider_reaches_only_the_trusted_private_hosts(site):
    url = site.serve("/", "mine")
    await open_fetcher().get(url)

    async def get(trusted, typed):
        guard.TRUSTED.set(frozenset(trusted))
        return await open_fetcher().get(url, typed=typed)

    for typed in (True, False):
        with pytest.raises(FetchError, match="private host"):
            await asyncio.create_task(get([], typed))
    assert (await asyncio.create_task(get(["127.0.0.1"], True))).body == b"mine"
