import re
import signal
import subprocess
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk.web import access
from smallfolk.web.app import STATIC
from smallfolk.web.document import document
from smallfolk.web.server import Address
from smallfolk.web.uploads import file_name
from tests.web.serving import FLOWS, TICKET, Api, serving


@pytest.fixture
def api():
    with serving() as api:
        yield api


@pytest.fixture
def stranger(api):
    with httpx.Client(base_url=api.root, trust_env=False, verify=False) as client:
        yield client


def test_every_route_of_the_api_needs_the_token(api, stranger):
    described = api.get("/openapi.json").json()["paths"]
    routes = [(method, re.sub(r"{\w+}", "1", path)) for path, ways in described.items() for method in ways]
    assert ("get", "/api/runs") in routes
    for headers in ({}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer"}, {"cookie": "a="}):
        for method, path in [*routes, ("get", "/api/openapi.json"), ("get", f"/api/runs?token={api.token}")]:
            assert stranger.request(method, path, headers=headers).status_code == 401, path


def admitted(stranger, link, **options):
    return stranger.post("/token", json={"link": link}, **options).json()["token"]


def test_only_the_link_gives_the_token_and_no_cookie_holds_it(api, stranger):
    assert (admitted(stranger, "wrong"), admitted(stranger, api.token)) == (None, api.token)
    assert "set-cookie" not in stranger.get(api.link).headers and not stranger.cookies
    assert stranger.get("/api/runs", headers={"cookie": f"smallfolk={api.token}"}).status_code == 401
    assert api.token not in stranger.get("/").text + stranger.get("/manifest.webmanifest?token=wrong").text
    manifest = stranger.get("/manifest.webmanifest", params={"token": api.token}).json()
    assert api.root + manifest["start_url"] == api.link
    assert all(stranger.get(icon["src"]).content.startswith(b"\x89PNG") for icon in manifest["icons"])


def test_the_link_that_opens_the_browser_works_once(api, stranger):
    assert [admitted(stranger, link) for link in (TICKET, TICKET, "")] == [api.token, None, None]


@pytest.mark.parametrize("header", ["host", "origin"])
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(api, header):
    own = api.root.removeprefix("http://")
    foreign = {
        "host": ["site.example", "127.0.0.1.site.example", "192.0.2.1", "["],
        "origin": ["http://site.example", "null", "http://127.0.0.1:1", f"http://{own}.site.example"],
    }
    for value in foreign[header]:
        assert api.get("/runs", headers={header: value}).status_code == 403, value
    assert api.get("/runs", headers={"origin": api.root}).status_code == 200
    assert api.get("/runs", headers={"host": "localhost:9000"}).status_code == 200


def test_on_the_network_it_answers_to_addresses_but_not_to_foreign_names():
    address = Address("0.0.0.0", 0)
    address.socket.close()
    assert address.is_shared and address.is_ours("192.0.2.1")
    assert not address.is_ours("site.example")


def test_the_page_allows_only_its_own_code_and_never_parses_html(stranger):
    policy = stranger.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "data:" not in policy
    for file in (*STATIC.rglob("*.js"), *STATIC.rglob("*.css"), STATIC / "index.html"):
        text = file.read_text("utf-8").replace("http://www.w3.org/2000/svg", "")
        assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|\beval\(|https?://\w", text), file


def test_markdown_gives_no_html_image_or_script_link():
    tree = document(
        "<script>x</script> ![a](http://site.example/a.png) [b](javascript:x) [c](/api/runs) [1]", [1]
    )
    (paragraph,) = tree
    assert paragraph["children"][0].startswith("<script>x</script>")
    elements = [node for node in paragraph["children"] if isinstance(node, dict)]
    assert [(node["tag"], node.get("href")) for node in elements] == [
        ("a", "http://site.example/a.png"),
        ("cite", None),
    ]


def test_a_request_cannot_have_code_loaded_or_programs_started(api, tmp_path):
    file = tmp_path / "other.py"
    file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for name in (str(file), f"{file}:x", "smallfolk.workflows.debate:debate"):
        assert api.post("/runs", json={"workflow": name}).status_code == 404
    forge = {"workflow": "forge", "arguments": {"task": "x", "mcp_config": str(file)}}
    assert "only in a terminal" in api.post("/runs", json=forge).json()["detail"]
    assert not (tmp_path / "ran").exists() and api.get("/runs").json() == []


@given(st.text() | st.from_regex(r"[./\\a ]*", fullmatch=True))
def test_a_files_name_is_one_short_part_of_a_path(given_name):
    name = file_name(given_name)
    assert Path("uploads", name).parent == Path("uploads") and "\\" not in name
    assert name.strip(".") and not name.startswith(".") and len(name.encode()) < 200


def test_an_upload_stays_in_its_folder_and_replaces_nothing(api, home):
    names = ["../../Año 1.md", "/tmp/Año 1.md", "C:\\x\\Año 1.md"]
    paths = [Path(api.post("/uploads", params={"name": n}, content=n).json()["path"]) for n in names]
    assert {(path.parents[1], path.name) for path in paths} == {(home / "uploads", "Año 1.md")}
    assert [path.read_text("utf-8") for path in paths] == names


def test_an_uploaded_folder_keeps_its_shape_and_stays_in_its_place(api, home):
    def send(name, key="0" * 16):
        return api.post("/uploads", params={"name": name, "folder_key": key}, content=name)

    folder = home / "uploads" / ("0" * 16) / "notes"
    assert {send(name).json()["path"] for name in ("notes/a/b.md", "notes/../../../c.md")} == {str(folder)}
    assert (folder / "a" / "b.md").is_file() and len(list(folder.rglob("c.md"))) == 1
    assert send("notes/d.md", key="..").status_code == 422


def test_too_large_a_body_is_refused_and_leaves_nothing(api, home, monkeypatch):
    monkeypatch.setattr(access, "MAX_UPLOAD_BYTES", 1000)
    monkeypatch.setattr(access, "MAX_BODY_BYTES", 100)
    for body in (b"x" * 1001, iter([b"x" * 600, b"x" * 600])):
        assert api.post("/uploads", params={"name": "a.txt"}, content=body).status_code == 413
    assert api.post("/memories", content=iter([b" " * 101])).status_code == 413
    assert list((home / "uploads").iterdir()) == []


def test_the_token_is_private_and_lasts_until_it_is_renewed(home):
    first = access.stored_token()
    assert access.stored_token() == first and (home / "web-token").stat().st_mode & 0o077 == 0
    assert access.stored_token(renew=True) != first
    (home / "web-token").write_text("")
    assert len(access.stored_token()) == len(first)


def test_serve_explains_a_taken_port_and_bad_flags(api, cli):
    taken = cli("serve", "--port", api.root.rpartition(":")[2])
    assert taken.returncode == 1 and "another --port" in taken.stderr
    assert cli("serve", "--port", "70000").returncode == 2
    assert "no file" in cli("serve", "missing.py:x").stderr


def test_a_shared_address_gets_a_qr_code(cli, monkeypatch):
    monkeypatch.setattr("smallfolk.web.server._own_addresses", lambda: ["192.0.2.7"])
    monkeypatch.setattr("smallfolk.web.server.run_server", lambda at, *rest: (at.socket.close(), rest[-1]()))
    shared = cli("serve", "--port", "0", "--no-browser", "--host", "0.0.0.0").stdout
    assert "http://192.0.2.7:" in shared and "█" in shared
    assert "█" not in cli("serve", "--port", "0", "--no-browser").stdout


def test_ctrl_c_ends_streams_and_leaves_the_run_resumable(command, cli, tmp_path):
    serve = [*command, "serve", f"{FLOWS}:relay", "--port", "0", "--no-browser"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            link = next(line for line in server.stdout if "token=" in line).strip()
            assert link.startswith("http://127.0.0.1:")
            with Api(*link.split("/?token=")) as api:
                run_id = api.start("relay", "scripted", folder=str(tmp_path))
                for name, _ in api.watch(run_id):
                    if not name:
                        server.send_signal(signal.SIGINT)
            assert server.wait(60) == 130 and "Traceback" not in server.stderr.read()
        finally:
            server.kill()
    (tmp_path / "go").touch()
    assert cli("runs", "resume", run_id).returncode == 0
