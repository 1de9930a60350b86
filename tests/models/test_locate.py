import shutil
import signal
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from smallfolk.certificates import certificates
from smallfolk.errors import ModelError, StoreError, UsageError
from smallfolk.models import catalogue, hardware
from smallfolk.models.files import choose
from smallfolk.models.hardware import Hardware
from smallfolk.models.locate import check_name, choose_auto, locate
from smallfolk.models.sources import fetch, snapshot
from tests.models.support import Answer, Mock, as_json, contents, publish, write_checkpoint, write_gguf

FILE = "/a/b/resolve/main/b-Q4_0.gguf"
LAPTOP = Hardware(4, 16 * 10**9, 8 * 10**9)


def offer(hub, name, weights):
    entry = catalogue.find(name)
    publish(hub, entry.repository, {f"model-{entry.quant}.gguf": weights})


def notices(events):
    return [event.text for event in events if event.kind == "notice"]


def test_a_catalogue_model_is_downloaded_once_with_progress(hub, weights):
    offer(hub, "1.7b", weights)
    events = []
    found = locate(" 1.7B", events.append)
    assert (found.name, found.path.read_bytes(), found.sampling["top_k"]) == ("1.7b", weights, 20)
    assert events[-1].data == {"done": len(weights), "total": len(weights), "unit": "bytes"}
    assert {asked.headers["User-Agent"] for asked in hub.asked} == {"smallfolk"}
    hub.asked.clear()
    assert locate("bonsai-1.7b") == found
    assert not hub.asked


def test_a_model_that_is_here_needs_no_heavy_import(hub, weights):
    offer(hub, "smol", weights)
    locate("smol")
    code = "import sys; from smallfolk.models.locate import locate; locate('smol'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "smallfolk.models.hub"} & set(modules)


def test_ctrl_c_ends_a_stalled_download_and_the_next_try_resumes(hub, weights, empty_home):
    publish(hub, "a/b", {"b-Q4_0.gguf": weights})
    hub.routes[FILE] = [Answer([weights[:100_000], hub.over.wait]), hub.routes[FILE]]
    code = (
        "import asyncio; from smallfolk.threads import in_thread\n"
        "from smallfolk.models.locate import locate\n"
        "asyncio.run(in_thread(locate, 'hf:a/b'))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(p.stat().st_size for p in empty_home.rglob("*.partial")):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        process.wait(20)
    kept = next(empty_home.rglob("*.partial")).stat().st_size
    assert locate("hf:a/b").path.read_bytes() == weights
    assert hub.asked[-1].headers["Range"] == f"bytes={kept}-"


@pytest.mark.parametrize("ranges", [True, False])
def test_a_dropped_download_goes_on(hub, weights, ranges):
    publish(hub, "a/b", {"b-Q4_0.gguf": weights})
    rest = hub.routes[FILE] if ranges else Answer([weights])
    hub.routes[FILE] = [Answer([weights[:5000]], drop=True), Answer(status=503), rest]
    assert locate("hf:a/b").path.read_bytes() == weights


def test_a_damaged_download_is_never_kept(hub, weights, empty_home):
    publish(hub, "a/b", {"b-Q4_0.gguf": weights})
    hub.routes[FILE] = Answer([weights[:-1] + b"!"])
    with pytest.raises(ModelError, match="arrived damaged"):
        locate("hf:a/b")
    assert not list(empty_home.rglob("*.gguf*"))


def test_the_token_does_not_follow_a_redirect(hub, weights):
    publish(hub, "a/b", {"b-Q4_0.gguf": weights})
    store = Mock()
    store.routes["/blob"] = hub.routes[FILE]
    hub.routes[FILE] = Answer(status=302, headers={"Location": f"{store.url}/blob"})
    try:
        locate("hf:a/b")
    finally:
        store.close()
    assert hub.asked[-1].headers["Authorization"] == "Bearer hf_of_a_test"
    assert "Authorization" not in store.asked[0].headers


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("openssl"), reason="needs OpenSSL's store")
def test_a_download_trusts_the_systems_certificates_and_no_others(hub, weights, tmp_path, monkeypatch):
    pem, key = tmp_path / "company.pem", tmp_path / "key"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=company"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", pem]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem, key)
    publish(proxy := Mock(tls), "a/b", {"b-Q4_0.gguf": weights})
    monkeypatch.setenv("HF_ENDPOINT", proxy.url)
    monkeypatch.setattr("smallfolk.models.hub.certificates", certificates.__wrapped__)
    try:
        with pytest.raises(ModelError, match="CERTIFICATE_VERIFY_FAILED"):
            locate("hf:a/b")
        # Not by SSL_CERT_FILE, which httpx would read by itself.
        monkeypatch.setattr(
            ssl.SSLContext, "set_default_verify_paths", lambda c: c.load_verify_locations(pem)
        )
        assert locate("hf:a/b").path.read_bytes() == weights
    finally:
        proxy.close()


def test_several_pulls_at_once_download_once(hub, weights):
    publish(hub, "a/b", {"b-Q4_0.gguf": weights})
    hub.routes[FILE] = Answer([lambda: time.sleep(0.2), weights])
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(locate, ["hf:a/b"] * 3))
    assert [model.path.read_bytes() for model in found] == [weights] * 3
    assert len(hub.bodies(FILE)) == 1


def test_a_full_disk_is_named_before_the_download(hub, weights, monkeypatch):
    publish(hub, "a/b", {"b-Q4_0.gguf": weights})
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(StoreError, match="disk is too full"):
        locate("hf:a/b")
    assert not hub.bodies(FILE)


def test_a_split_model_is_whole_before_it_is_used(hub, weights):
    names = [f"Q8_0/b-Q8_0-0000{part}-of-00002.gguf" for part in (1, 2)]
    publish(hub, "a/b", dict.fromkeys([*names, "mmproj-Q4_K_M.gguf", "../x-Q4_0.gguf"], weights))
    found = locate("hf:a/b")
    assert (found.name, found.path.name) == ("hf:a/b:Q8_0", "b-Q8_0-00001-of-00002.gguf")
    second = found.path.with_name("b-Q8_0-00002-of-00002.gguf")
    assert locate(str(second)).path == found.path
    second.unlink()
    assert locate(found.name) == found
    assert second.exists()
    with pytest.raises(ModelError, match=r"has no Q5_0\. It has Q8_0"):
        locate("hf:a/b:Q5_0")


@pytest.mark.parametrize(
    ("quant", "chosen"),
    [
        (None, "m.Q4_K_M.gguf"),
        ("q4_k", None),
        ("f16", "m-f16.gguf"),
        ("bf16", "m-BF16.gguf"),
        ("Q4_K_XL", "m-UD-Q4_K_XL.gguf"),
        ("odd.gguf", "odd.gguf"),
    ],
)
def test_a_quantisation_matches_whole(quant, chosen):
    assert (
        choose(["m-BF16.gguf", "m-f16.gguf", "m.Q4_K_M.gguf", "m-UD-Q4_K_XL.gguf", "odd.gguf"], quant)
        == chosen
    )


TERNARY = [f"Ternary-{quant}.gguf" for quant in ("F16", "PQ2_0", "Q2_0", "Q2_0_g64")]


@pytest.mark.parametrize(
    ("names", "quant", "chosen"),
    [
        (["eagle3-oss-Q8_0.gguf", "oss-MXFP4.gguf", "MTP/mtp-oss-Q4_0.gguf"], None, "oss-MXFP4.gguf"),
        (TERNARY, None, "Ternary-Q2_0_g64.gguf"),
        (TERNARY, "Q2_0_g64", "Ternary-Q2_0_g64.gguf"),
        (TERNARY, "Q2_0", "Ternary-Q2_0.gguf"),
        (["m-F16.gguf", "m-IQ3_XXS.gguf"], None, "m-IQ3_XXS.gguf"),
        (["m-Q4_K_XL.gguf", "m-UD-Q4_K_XL.gguf"], "UD-Q4_K_XL", "m-UD-Q4_K_XL.gguf"),
    ],
)
def test_the_model_is_picked_from_a_crowded_repository(names, quant, chosen):
    assert choose(names, quant) == chosen


def test_a_gated_repository_is_named_as_such(hub):
    masked = {"type": "file", "path": "b-Q4_0.gguf", "size": 9, "oid": "*" * 40, "lfs": {"oid": "*" * 64}}
    hub.routes["/api/models/a/b/tree/main"] = as_json([masked])
    with pytest.raises(ModelError, match=r"it is gated.*HF_TOKEN"):
        locate("hf:a/b")


def test_a_saved_token_is_sent_and_bars_no_public_model_once_expired(hub, weights, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("hf_saved\n")
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    publish(hub, "a/b", {"b-Q4_0.gguf": weights})
    hub.routes[FILE] = [Answer(status=401), hub.routes[FILE]]
    assert locate("hf:a/b").path.read_bytes() == weights
    assert [asked.headers.get("Authorization") for asked in hub.asked[-2:]] == ["Bearer hf_saved", None]


def test_a_checkpoint_on_the_hub_is_converted_and_then_removed(hub, tmp_path, empty_home):
    write_checkpoint(tmp_path / "b")
    publish(hub, "a/b", contents(tmp_path / "b"))
    assert locate("hf:a/b").name == "hf:a/b:Q8_0"
    assert not list(empty_home.rglob("*.safetensors"))


def test_another_architecture_is_refused_before_its_weights_are_fetched(hub, tmp_path):
    write_checkpoint(tmp_path / "b", model_type="qwen3", architectures=["Qwen3ForCausalLM"])
    publish(hub, "a/b", contents(tmp_path / "b"))
    with pytest.raises(ModelError, match=r"Qwen3ForCausalLM.*hf:OWNER/REPO"):
        locate("hf:a/b")
    assert not hub.bodies("/a/b/resolve/main/model.safetensors")


def test_files_for_other_engines_are_fetched_once_and_without_code(hub, tmp_path):
    write_checkpoint(tmp_path / "b")
    files = contents(tmp_path / "b")
    publish(hub, "a/b", files | {"modeling.py": b"pass", "pytorch_model.bin": b"pickle"})
    for _ in range(2):
        hub.asked.clear()
        assert contents(snapshot("a/b")) == files
        assert (fetch("a/b", ["config.json"]) / "config.json").read_bytes() == files["config.json"]
    assert not hub.asked


def test_a_folder_is_converted_again_only_when_it_changes(empty_home, tmp_path, monkeypatch):
    write_checkpoint(tmp_path / "my model")
    monkeypatch.chdir(tmp_path)
    first, events = locate("my model"), []
    assert first.name == str(tmp_path / "my model")
    assert locate(first.name, events.append) == first
    assert not events
    write_checkpoint(tmp_path / "my model", max_position_embeddings=512)
    assert [locate(first.name).path] == list(empty_home.rglob("*.gguf")) != [first.path]


def test_a_folder_must_hold_one_model(empty_home, tmp_path):
    folder = tmp_path / "models"
    folder.mkdir()
    with pytest.raises(UsageError, match="holds no model"):
        locate(str(folder))
    path = write_gguf(folder / "one.GGUF")
    assert locate(str(folder)).path == path
    write_gguf(folder / "two.gguf")
    with pytest.raises(UsageError, match=r"one\.GGUF, two\.gguf"):
        locate(str(folder))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("smoll", "Did you mean smol?"),
        ("", "Unknown model"),
        ("Qwen/Qwen3-4B", "Did you mean hf:Qwen/Qwen3-4B"),
        ("gone.gguf", "no model file"),
        ("~nobody-at-all/m.gguf", "no model file"),
        ("hf:../..", "hf:OWNER/REPO"),
    ],
)
def test_a_wrong_name_is_explained(hub, name, message):
    for find in (locate, check_name):
        with pytest.raises(UsageError, match=message):
            find(name)
    assert not hub.asked


def test_checking_a_name_fetches_nothing(hub, weights):
    offer(hub, "smol", weights)
    assert [check_name(name) for name in ("smol", "auto", "hf:a/b", "ollama:m", "scripted")] == [None] * 5
    assert not hub.asked
    assert locate("smol") == check_name("smol")


@pytest.mark.parametrize(
    ("machine", "best"),
    [
        (LAPTOP, "smol3-3b"),
        (Hardware(4, int(7.3 * 10**9), 10**9), "smol3-3b"),
        (Hardware(8, 16 * 10**9, 8 * 10**9, gpu="RTX"), "qwen3-4b"),
        (Hardware(8, 8 * 10**9, 2 * 10**9, apple_silicon=True), "qwen3-4b"),
        (Hardware(4, 6 * 10**9, 3 * 10**9), "qwen3-1.7b"),
        (Hardware(4, 4 * 10**9, 3 * 10**9), "qwen3-0.6b"),
    ],
)
def test_auto_suits_the_hardware(machine, best):
    shortlist = catalogue.shortlist(machine)
    names = [entry.name for entry in shortlist]
    assert (names[0], names[-1]) == (best, "smol")
    assert not any(entry.quant.startswith(("Q1", "Q2")) for entry in shortlist)
    if "smol-1.7b" in names:
        assert names.index("smol3-3b") < names.index("smol-1.7b")


def test_a_checkpoint_stands_in_for_a_gguf_that_cannot_be_had(hub, weights):
    publish(hub, "HuggingFaceTB/SmolLM3-3B", {"SmolLM3-3B-Q4_0.gguf": weights})
    events = []
    found = locate("smol3-3b", events.append)
    assert (found.name, found.path.read_bytes()) == ("smol3-3b", weights)
    assert "Converting HuggingFaceTB/SmolLM3-3B" in notices(events)[0]
    hub.asked.clear()
    assert locate("smol3-3b") == check_name("smol3-3b") == found
    assert not hub.asked


def test_auto_falls_back_in_one_line_remembers_and_can_try_again(hub, weights, monkeypatch):
    monkeypatch.setattr(hardware, "detect", lambda: LAPTOP)
    offer(hub, "smol", weights)
    offer(hub, "smol3-3b", weights)
    hub.routes["/ggml-org/SmolLM3-3B-GGUF/resolve/main/model-Q4_K_M.gguf"] = as_json({}, 403)
    events = []
    assert locate("auto", events.append).name == "smol"
    (line,) = notices(events)
    assert "Cannot get smol3-3b" in line and "Using smol;" in line
    offer(hub, "smol3-3b", weights)
    hub.asked.clear()
    assert locate("auto").name == "smol"
    assert not hub.asked
    assert choose_auto().name == locate("auto").name == "smol3-3b"


def test_offline_auto_takes_what_is_here(hub, weights, monkeypatch):
    monkeypatch.setattr(hardware, "detect", lambda: LAPTOP)
    with (
        monkeypatch.context() as offline,
        pytest.raises(ModelError, match=r"No default model.*HF_HUB_OFFLINE"),
    ):
        offline.setenv("HF_HUB_OFFLINE", "1")
        locate("auto")
    offer(hub, "smol", weights)
    locate("smol")
    hub.close()
    events = []
    assert locate("auto", events.append).name == "smol"
    assert "cannot be reached" in notices(events)[0]
