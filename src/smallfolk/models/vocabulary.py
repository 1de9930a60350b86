"""Writing a checkpoint's tokenizer into a GGUF. llama.cpp has its own tokenizers: only their kinds pass."""

import re
from typing import Any

import gguf

from smallfolk.models.checkpoint import Checkpoint, Unconvertible, read_json

LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_BYTES = {"type": "ByteLevel", "add_prefix_space": False}
SENTENCEPIECE = "default"
# llama.cpp's name for each way of preparing text, with its steps as tokenizer.json gives them.
PREPARATIONS: list[tuple[str, list[dict[str, Any]]]] = [
    ("smollm", [{"type": "Digits", "individual_digits": True}, {**_BYTES, "use_regex": True}]),
    (
        "llama-bpe",
        [
            {"type": "Split", "pattern": {"Regex": LLAMA3_SPLIT}, "behavior": "Isolated", "invert": False},
            {**_BYTES, "use_regex": False},
        ],
    ),
    (
        SENTENCEPIECE,
        [
            {"type": "Prepend", "prepend": "▁"},
            {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        ],
    ),
]


def read_tokenizer(checkpoint: Checkpoint) -> tuple[str, dict[str, Any]]:
    """llama.cpp's name for the checkpoint's kind of tokenizer, and what tokenizer.json holds."""
    path = checkpoint.folder / "tokenizer.json"
    if not path.is_file():
        raise Unconvertible(checkpoint.label, "it has no tokenizer.json")
    tokenizer = read_json(path)
    steps = [
        {key: value for key, value in step.items() if key != "trim_offsets"}
        for stage in (tokenizer.get("normalizer"), tokenizer.get("pre_tokenizer"))
        if stage
        for step in stage.get("normalizers", stage.get("pretokenizers", [stage]))
    ]
    model = tokenizer.get("model", {})
    found = (model.get("type"), steps, bool(model.get("byte_fallback")), bool(model.get("ignore_merges")))
    for name, known in PREPARATIONS:
        if found == ("BPE", known, name == SENTENCEPIECE, name == "llama-bpe"):
            return name, tokenizer
    raise Unconvertible(checkpoint.label, "its tokenizer is not of a kind that the converter knows")


def add_vocabulary(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    name, tokenizer = read_tokenizer(checkpoint)
    pieces = name == SENTENCEPIECE
    size = checkpoint.config["vocab_size"]
    tokens = {number: (f"[PAD{number}]", gguf.TokenType.UNUSED) for number in range(size)}
    for text, number in tokenizer["model"]["vocab"].items():
        is_byte = pieces and re.fullmatch("<0x[0-9A-F]{2}>", text)
        tokens[number] = (text, gguf.TokenType.BYTE if is_byte else gguf.TokenType.NORMAL)
    for added in tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    if len(tokens) > size:
        raise Unconvertible(checkpoint.label, "its tokenizer has more tokens than its weights")
    texts = [text for text, _ in tokens.values()]
    writer.add_tokenizer_model("llama" if pieces else "gpt2")
    writer.add_tokenizer_pre(name)
    writer.add_token_list(texts)
    writer.add_token_types([kind for _, kind in tokens.values()])
    if pieces:
        writer.add_token_scores(_scores(texts, tokenizer["model"]["merges"]))
    special = gguf.SpecialVocab(checkpoint.folder, load_merges=not pieces, n_vocab=size)
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _scores(texts: list[str], merges: list[Any]) -> list[float]:
    """SentencePiece makes the best-scoring token first, so a token scores by its earliest merge."""
    ranks: dict[str, int] = {}
    for rank, pair in enumerate(merges):
        ranks.setdefault("".join(pair.split(" ") if isinstance(pair, str) else pair), rank)
    return [-float(ranks.get(text, len(merges))) for text in texts]
