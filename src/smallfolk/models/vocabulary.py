"""Writing a checkpoint's tokenizer into a GGUF. llama.cpp has its own tokenizers, so only known kinds pass."""

from typing import Any

import gguf

from smallfolk.models.checkpoint import Checkpoint, Unconvertible, read_json

LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_BYTES = {"type": "ByteLevel", "add_prefix_space": False}
# llama.cpp's name for each way of splitting text: its steps, and whether a whole word in the vocabulary wins.
SPLITTERS: dict[str, tuple[list[dict[str, Any]], bool]] = {
    "smollm": ([{"type": "Digits", "individual_digits": True}, {**_BYTES, "use_regex": True}], False),
    "llama-bpe": (
        [
            {"type": "Split", "pattern": {"Regex": LLAMA3_SPLIT}, "behavior": "Isolated", "invert": False},
            {**_BYTES, "use_regex": False},
        ],
        True,
    ),
}


def splitter(checkpoint: Checkpoint, tokenizer: dict[str, Any]) -> str:
    """llama.cpp's name for the checkpoint's pre-tokenizer."""
    model, first = tokenizer.get("model", {}), tokenizer.get("pre_tokenizer") or {}
    steps = [
        {key: value for key, value in step.items() if key != "trim_offsets"}
        for step in first.get("pretokenizers", [first])
    ]
    if model.get("type") == "BPE" and not model.get("byte_fallback") and not tokenizer.get("normalizer"):
        for name, known in SPLITTERS.items():
            if known == (steps, bool(model.get("ignore_merges"))):
                return name
    raise Unconvertible(checkpoint.label, "its tokenizer is not of a kind that the converter knows")


def check_tokenizer(checkpoint: Checkpoint) -> None:
    splitter(checkpoint, _tokenizer(checkpoint))


def _tokenizer(checkpoint: Checkpoint) -> dict[str, Any]:
    if not (checkpoint.folder / "tokenizer.json").is_file():
        raise Unconvertible(checkpoint.label, "it has no tokenizer.json")
    return read_json(checkpoint.folder / "tokenizer.json")


def add_vocabulary(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    tokenizer = _tokenizer(checkpoint)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter(checkpoint, tokenizer))
    size = checkpoint.config["vocab_size"]
    tokens = {number: (f"[PAD{number}]", gguf.TokenType.UNUSED) for number in range(size)}
    tokens |= {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    if len(tokens) > size:
        raise Unconvertible(checkpoint.label, "its tokenizer has more tokens than its weights")
    writer.add_token_list([text for text, _ in tokens.values()])
    writer.add_token_types([kind for _, kind in tokens.values()])
    special = gguf.SpecialVocab(checkpoint.folder, load_merges=True, n_vocab=size)
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)
