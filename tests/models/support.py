"""A local HTTP server to script, a hub on it, and tiny model files."""

import hashlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import gguf
import numpy as np
from safetensors.numpy import save_file


@dataclass
class Answer:
    """`chunks` holds bytes to send, and functions to call between them."""

    chunks: list = field(default_factory=list)
    status: int = 200
    headers: dict = field(default_factory=dict)
    drop: bool = False


@dataclass
class Asked:
    path: str
    headers: dict
    body: object
    proxied: bool
    client_port: int


def as_json(value, status=200, **headers):
    return Answer([json.dumps(value).encode()], status, headers)


class Mock(ThreadingHTTPServer):
    """Answers a path from `routes`: an answer, a function of the request, or a list; its last repeats."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.routes, self.asked = {}, []
        self.over = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def bodies(self, path):
        return [asked.body for asked in self.asked if asked.path == path]

    def answer(self, asked):
        self.asked.append(asked)
        route = self.routes.get(asked.path, as_json({"error": "no such page"}, 404))
        if isinstance(route, list):
            route = route.pop(0) if len(route) > 1 else route[0]
        return route(asked) if callable(route) else route

    def handle_error(self, request, client_address):
        pass  # Clients hang up on purpose.

    def close(self):
        self.over.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = unquote(urlsplit(self.path).path)
        asked = Asked(
            path,
            dict(self.headers),
            json.loads(body) if body else None,
            self.path.startswith("http"),
            self.client_address[1],
        )
        answer = self.server.answer(asked)
        self.send_response(answer.status)
        for name, value in {"Connection": "close", **answer.headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        for chunk in answer.chunks:
            if callable(chunk):
                chunk()
            elif chunk:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        if not answer.drop:
            self.wfile.write(b"0\r\n\r\n")

    do_POST = do_GET

    def log_message(self, *_):
        pass


def publish(hub, repository, files):
    """Put files, as a mapping of names to bytes, on the mock hub."""
    listing = []
    for name, data in files.items():
        item = {"type": "file", "path": name, "size": len(data)}
        item["oid"] = hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
        if name.endswith((".gguf", ".safetensors")):
            item["lfs"] = {"oid": hashlib.sha256(data).hexdigest()}
        listing.append(item)

        def serve(asked, data=data):
            start = int(asked.headers.get("Range", "bytes=0-")[6:-1])
            return Answer([data[start:]], 206 if start else 200)

        hub.routes[f"/{repository}/resolve/main/{name}"] = serve
    hub.routes[f"/api/models/{repository}/tree/main"] = as_json(listing)


def write_gguf(path, architecture="llama", rows=64, **fields):
    """A GGUF that describes itself as a model, with one tensor. `__` in a field's name is a dot."""
    writer = gguf.GGUFWriter(path, architecture)
    usual = {"context_length": 2048, "embedding_length": 64, "block_count": 2, "attention__head_count": 4}
    for name, value in (usual | fields).items():
        add = writer.add_array if isinstance(value, list) else writer.add_uint32
        add(f"{architecture}.{name.replace('__', '.')}", value)
    writer.add_token_list(["a", "<|end|>", "<tool>", "  ", "▁▁"])
    writer.add_token_types([1, 3, 4, 4, 4])
    writer.add_tensor("token_embd.weight", np.arange(rows * 64, dtype=np.float32).reshape(rows, 64))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def write_checkpoint(folder, **config):
    """A one-layer Llama checkpoint with SmolLM2's kind of tokenizer. Returns its tensors."""
    folder.mkdir(parents=True, exist_ok=True)
    shapes = {"model.embed_tokens": (6, 32), "model.norm": (32,)}
    layer = {"input_layernorm": (32,), "post_attention_layernorm": (32,), "mlp.down_proj": (32, 48)}
    layer |= {f"self_attn.{part}_proj": (32 if part in "qo" else 16, 32) for part in "qkvo"}
    layer |= {"mlp.gate_proj": (48, 32), "mlp.up_proj": (48, 32)}
    shapes |= {f"model.layers.0.{name}": shape for name, shape in layer.items()}
    random = np.random.default_rng(0)
    tensors = {
        f"{name}.weight": random.normal(size=shape).astype(np.float16) for name, shape in shapes.items()
    }
    save_file(tensors, folder / "model.safetensors")
    usual = {"model_type": "llama", "vocab_size": 6, "hidden_size": 32, "intermediate_size": 48}
    usual |= {"num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 2}
    steps = [
        {"type": "Digits", "individual_digits": True},
        {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True},
    ]
    files = {
        "config.json": usual | {"tie_word_embeddings": True} | config,
        "tokenizer_config.json": {"eos_token": "<|end|>", "chat_template": "{{ messages }}"},
        "tokenizer.json": {
            "added_tokens": [{"id": 0, "content": "<|end|>", "special": True}],
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
            "model": {"type": "BPE", "vocab": {"<|end|>": 0, "a": 1, "b": 2, "ab": 3}, "merges": ["a b"]},
        },
    }
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value))
    return tensors


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
