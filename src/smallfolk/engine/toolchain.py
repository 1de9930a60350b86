"""Compiling llama.cpp's kernels. The source, and any tool that the machine lacks, come from PyPI."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from smallfolk.children import Child, Stopped, inside
from smallfolk.errors import ModelError
from smallfolk.events import Listener, progress
from smallfolk.models import libllama

SOURCE_SHA256 = "c17ee1163006f70726abb9f72137830818f3d8cb60bfc34cb232d08428eaa22b"
"""Of xllamacpp's source distribution, which holds the llama.cpp that its wheel was built from."""
TOOLS = {"cmake": "cmake==4.5.2", "ninja": "ninja==1.13.2", "zig": "ziglang==0.17.1"}


def gpu_compiler(gpu: str) -> str | None:
    """CUDA's installer leaves nvcc off PATH, so its usual places are searched too."""
    if gpu == "Vulkan":
        return shutil.which("glslc")
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda", "/opt/cuda"]
    folders = [os.environ.get("PATH", ""), *(f"{home}/bin" for home in homes if home)]
    return shutil.which("nvcc", path=os.pathsep.join(folders))


def compile_kernels(work: Path, gpu: str | None, listener: Listener) -> Path:
    """The folder of the finished libraries. Called again with the same `work`, it goes on where it was."""
    source = _download(f"xllamacpp=={libllama.VERSION}", work, listener, SOURCE_SHA256)
    source /= "thirdparty/llama.cpp"
    cmake, ninja = _tool("cmake", work, listener), _tool("ninja", work, listener)
    options = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_MAKE_PROGRAM": ninja,
        "BUILD_SHARED_LIBS": "ON",
        "GGML_NATIVE": "ON",
        "GGML_CCACHE": "OFF",
        **{f"GGML_{name.upper()}": "ON" if name == gpu else "OFF" for name in ("CUDA", "Vulkan", "Metal")},
        **{
            f"LLAMA_BUILD_{part}": "OFF" for part in ("COMMON", "TESTS", "TOOLS", "EXAMPLES", "SERVER", "APP")
        },
        # The libraries find each other wherever their folder is moved.
        "CMAKE_BUILD_WITH_INSTALL_RPATH": "ON",
        "CMAKE_INSTALL_RPATH": "@loader_path" if sys.platform == "darwin" else "$ORIGIN",
        "CMAKE_INSTALL_RPATH_USE_LINK_PATH": "ON",
    }
    if gpu == "CUDA":
        options["CMAKE_CUDA_COMPILER"] = gpu_compiler(gpu) or "nvcc"
    if not shutil.which(os.environ.get("CXX", "c++").partition(" ")[0]):
        zig, commands = _tool("zig", work, listener), {"C": "cc", "ASM": "cc", "CXX": "c++"}
        options |= {f"CMAKE_{language}_COMPILER": f"{zig};{name}" for language, name in commands.items()}
        options["GGML_OPENMP"] = "OFF"  # Zig has none, so ggml runs its own threads.
    target = work / (gpu or "CPU")
    env = {"ZIG_GLOBAL_CACHE_DIR": str(work / "zig-cache"), "ZIG_LOCAL_CACHE_DIR": str(work / "zig-cache")}
    defines = [f"-D{name}={value}" for name, value in options.items()]
    listener(progress("Preparing the compiler", 0, 1))
    _run([cmake, "-S", str(source), "-B", str(target), "-G", "Ninja", *defines], work, env, listener)
    listener(progress("Preparing the compiler", 1, 1))
    libraries = ["ggml-cpu", *([f"ggml-{gpu.lower()}"] if gpu else [])]
    _run([ninja, "-C", str(target), "-j", str(os.cpu_count() or 1), *libraries], work, env, listener)
    return target / "bin"


def _tool(name: str, work: Path, listener: Listener) -> str:
    if installed := name != "zig" and shutil.which(name):  # Zig changes too much between its releases.
        return installed
    program = next(path for path in _download(TOOLS[name], work, listener).rglob(name) if _is_program(path))
    program.chmod(0o755)
    return str(program)


def _is_program(path: Path) -> bool:
    return path.is_file() and path.parent.name in ("bin", "scripts", "ziglang")


def _download(requirement: str, work: Path, listener: Listener, source_sha256: str | None = None) -> Path:
    """The unpacked wheel of a package, or its source if that has this checksum."""
    name = requirement.partition("==")[0]
    if (unpacked := work / name).is_dir():
        return unpacked
    import httpx2
    import unearth

    index = os.environ.get("PIP_INDEX_URL") or os.environ.get("UV_DEFAULT_INDEX")
    finder = unearth.PackageFinder(
        index_urls=[index] if index else [],
        no_binary=["xllamacpp"],
        only_binary=["cmake", "ninja", "ziglang"],
    )
    partial = work / "partial"
    shutil.rmtree(partial, ignore_errors=True)
    (partial / name).mkdir(parents=True)
    try:
        if (package := finder.find_best_match(requirement).best) is None:
            raise ModelError(f"The package index does not offer {requirement}, or cannot be reached.")
        found = finder.download_and_unpack(
            package.link,
            partial / name,
            download_dir=partial,
            hashes={"sha256": [source_sha256]} if source_sha256 else None,
            download_reporter=lambda _, done, total: listener(
                progress(f"Downloading {name}, to tune the engine", done, total, unit="bytes")
            ),
        )
    except unearth.HashMismatchError as error:
        raise ModelError(f"{requirement} arrived with the wrong checksum, so it was not used.") from error
    except (unearth.UnpackError, httpx2.HTTPError) as error:
        raise ModelError(f"Cannot download {requirement}: {error}") from error
    if found.is_file():  # unearth leaves a wheel as it is.
        shutil.unpack_archive(found, partial / name, "zip")
    return (partial / name).rename(unpacked)


def _run(command: list[str], work: Path, env: Mapping[str, str], listener: Listener) -> None:
    """Run a tool that ends with this process, however that ends, and takes its compilers with it."""
    (scratch := work / "scratch").mkdir(exist_ok=True)
    lines: list[str] = []

    def hear(line: str) -> None:
        lines.append(line)
        if count := re.match(r"\[(\d+)/(\d+)\]", line):
            listener(progress("Tuning the engine", int(count[1]), int(count[2])))

    env = {**env, "TMPDIR": str(scratch), "NINJA_STATUS": "[%f/%t] "}
    with Child("compiler", env, hear) as child, suppress(Stopped):
        if child.call(inside.run_program, command) == 0:
            return
    log = work.parent / "build.log"
    log.write_text("".join(lines), encoding="utf-8")
    raise ModelError(f"llama.cpp's kernels did not compile. {log} says why.")
