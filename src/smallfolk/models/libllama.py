"""The part of llama.cpp's C API that the engine uses, through ctypes.

The structs are those of one version of llama.h, so the wheel and the tuned kernels are pinned to it.
Load the library only in a child process: it may abort, and a GPU's driver costs memory.
"""

import ctypes
import sys
from ctypes import POINTER, c_bool, c_char_p, c_float, c_int8, c_int32, c_size_t, c_uint32, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

VERSION = "2026.10.11549"
"""The release of xllamacpp whose llama.cpp this describes."""
SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"
BACKENDS = {"cuda": "ggml_backend_cuda_reg", "vulkan": "ggml_backend_vk_reg", "cpu": "ggml_backend_cpu_reg"}
"""The libraries of kernels that may be compiled here, and the function by which each offers them."""
TYPE_Q8_0 = 8
LOAD_BY_READING = 0


def _fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class ModelParams(ctypes.Structure):
    _fields_ = _fields(
        (c_void_p, "devices tensor_buft_overrides"),
        (c_int32, "n_gpu_layers split_mode load_mode lazy_mode main_gpu"),
        (c_void_p, "tensor_split progress_callback progress_callback_user_data kv_overrides"),
        (c_bool, "vocab_only check_tensors use_extra_bufts no_host no_alloc load_mtp"),
    )


class ContextParams(ctypes.Structure):
    _fields_ = _fields(
        (c_uint32, "n_ctx n_batch n_ubatch n_seq_max n_rs_seq n_outputs_max n_outputs_max_per_seq"),
        (c_int32, "n_threads n_threads_batch"),
        (c_int32, "ctx_type rope_scaling_type pooling_type attention_type flash_attn_type"),
        (c_float, "rope_freq_base rope_freq_scale"),
        (c_float, "yarn_ext_factor yarn_attn_factor yarn_beta_fast yarn_beta_slow"),
        (c_uint32, "yarn_orig_ctx"),
        (c_float, "defrag_thold"),
        (c_void_p, "cb_eval cb_eval_user_data"),
        (c_int32, "type_k type_v"),
        (c_size_t, "moe_cache_size"),
        (c_void_p, "abort_callback abort_callback_data"),
        (c_bool, "embeddings offload_kqv no_perf op_offload swa_full kv_unified"),
        (c_void_p, "samplers"),
        (c_size_t, "n_samplers"),
        (c_void_p, "ctx_other"),
    )


class ChainParams(ctypes.Structure):
    _fields_ = _fields((c_bool, "no_perf"))


class Candidates(ctypes.Structure):
    """llama_token_data_array."""

    _fields_ = _fields(
        (c_void_p, "data"), (c_size_t, "size"), (ctypes.c_int64, "selected"), (c_bool, "sorted")
    )


class Batch(ctypes.Structure):
    _fields_ = _fields(
        (c_int32, "n_tokens"),
        (POINTER(c_int32), "token"),
        (c_void_p, "embd"),
        (POINTER(c_int32), "pos n_seq_id"),
        (POINTER(POINTER(c_int32)), "seq_id"),
        (POINTER(c_int8), "logits"),
    )


_SIGNATURES: dict[str, tuple[Any, ...]] = {  # The result's type, then the arguments'.
    "llama_backend_init": (None,),
    "llama_model_default_params": (ModelParams,),
    "llama_model_load_from_file": (c_void_p, c_char_p, ModelParams),
    "llama_model_get_vocab": (c_void_p, c_void_p),
    "llama_model_is_recurrent": (c_bool, c_void_p),
    "llama_model_is_hybrid": (c_bool, c_void_p),
    "llama_model_n_swa": (c_int32, c_void_p),
    "llama_context_default_params": (ContextParams,),
    "llama_init_from_model": (c_void_p, c_void_p, ContextParams),
    "llama_get_memory": (c_void_p, c_void_p),
    "llama_memory_seq_cp": (None, c_void_p, c_int32, c_int32, c_int32, c_int32),
    "llama_memory_seq_rm": (c_bool, c_void_p, c_int32, c_int32, c_int32),
    "llama_batch_init": (Batch, c_int32, c_int32, c_int32),
    "llama_decode": (c_int32, c_void_p, Batch),
    "llama_get_logits_ith": (POINTER(c_float), c_void_p, c_int32),
    "llama_tokenize": (c_int32, c_void_p, c_char_p, c_int32, POINTER(c_int32), c_int32, c_bool, c_bool),
    "llama_token_to_piece": (c_int32, c_void_p, c_int32, c_char_p, c_int32, c_int32, c_bool),
    "llama_vocab_n_tokens": (c_int32, c_void_p),
    "llama_vocab_bos": (c_int32, c_void_p),
    "llama_vocab_eos": (c_int32, c_void_p),
    "llama_vocab_is_eog": (c_bool, c_void_p, c_int32),
    "llama_vocab_get_suppress_tokens": (POINTER(c_int32), c_void_p, POINTER(c_int32)),
    "llama_sampler_chain_init": (c_void_p, ChainParams),
    "llama_sampler_chain_add": (None, c_void_p, c_void_p),
    "llama_sampler_init_greedy": (c_void_p,),
    "llama_sampler_init_dist": (c_void_p, c_uint32),
    "llama_sampler_init_top_k": (c_void_p, c_int32),
    "llama_sampler_init_top_p": (c_void_p, c_float, c_size_t),
    "llama_sampler_init_min_p": (c_void_p, c_float, c_size_t),
    "llama_sampler_init_temp": (c_void_p, c_float),
    "llama_sampler_init_penalties": (c_void_p, c_int32, c_int32, c_float, c_float, c_float),
    "llama_sampler_init_dry": (c_void_p, c_void_p, c_float, c_float, c_int32, c_int32, c_void_p, c_size_t),
    "llama_sampler_clone": (c_void_p, c_void_p),
    "llama_sampler_accept": (None, c_void_p, c_int32),
    "llama_sampler_apply": (None, c_void_p, POINTER(Candidates)),
    "llama_sampler_free": (None, c_void_p),
    "ggml_backend_reg_by_name": (c_void_p, c_char_p),
    "ggml_backend_register": (None, c_void_p),
    "ggml_backend_unload": (None, c_void_p),
}


@cache
def wheel_library() -> Path | None:
    """The wheel's extension, if it is the pinned one. On Windows it does not export the API."""
    from importlib.metadata import version

    spec = find_spec("xllamacpp")
    if sys.platform == "win32" or not spec or not spec.origin:
        return None
    if version("xllamacpp").partition("+")[0] != VERSION:
        return None
    return next(Path(spec.origin).parent.glob("xllamacpp*.so"), None)


def load(kernels: Path | None = None) -> ctypes.CDLL:
    """The wheel's llama.cpp. The kernels in that folder take the place of its own."""
    library = ctypes.CDLL(str(wheel_library()))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    for name, function in BACKENDS.items():
        if kernels and (name == "cpu" or (kernels / f"libggml-{name}{SUFFIX}").exists()):
            offer = getattr(ctypes.CDLL(str(kernels / f"libggml-{name}{SUFFIX}")), function)
            offer.restype = c_void_p
            if own := library.ggml_backend_reg_by_name(name.encode()):
                library.ggml_backend_unload(own)
            library.ggml_backend_register(offer())
    library.llama_backend_init()
    return library
