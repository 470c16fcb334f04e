"""MemPalace and Basic Memory, each installed from PyPI into an environment of its own.

MEMPALACE_PYTHON and BASIC_MEMORY_PYTHON name their interpreters, under which this file runs as a small server: it
stores each message as one item, and then answers a question on each line of its input. MemPalace needs `tokenizers<1`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

QUIET = {
    "LOGFIRE_IGNORE_NO_CONFIG": "1",
    "ANONYMIZED_TELEMETRY": "False",
    "BASIC_MEMORY_NO_PROMOS": "1",
    "BASIC_MEMORY_AUTO_UPDATE": "false",
}


def _started(name, export, folder):
    place = tempfile.mkdtemp(dir=folder)
    settings = QUIET | {
        "BASIC_MEMORY_CONFIG_DIR": place,
        "BASIC_MEMORY_HOME": f"{place}/notes",
        "BASIC_MEMORY_SEMANTIC_SEARCH_ENABLED": "false",
    }
    command = [os.environ[f"{name.upper()}_PYTHON"], __file__, name, export, place]
    peer = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | settings
    )

    def search(question, k):
        print(json.dumps([question, k]), file=peer.stdin, flush=True)
        return json.loads(peer.stdout.readline())

    search("ready", 1)
    return search


def mempalace(export, folder):
    """Its default model, all-MiniLM-L6-v2, is taken from the Hugging Face hub in its ONNX form."""
    from huggingface_hub import hf_hub_download

    cache = Path.home() / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
    cache.mkdir(parents=True, exist_ok=True)
    for name in (
        "onnx/model.onnx",
        "config.json",
        "special_tokens_map.json",
        "tokenizer_config.json",
        "tokenizer.json",
        "vocab.txt",
    ):
        if not (place := cache / Path(name).name).exists():
            place.symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))
    return _started("mempalace", export, folder)


def basic_memory(export, folder):
    """By words only: its search by meaning is switched off."""
    return _started("basic_memory", export, folder)


def _serve_mempalace(messages, place, answer):
    from mempalace.palace import get_collection
    from mempalace.searcher import search_memories

    drawers = get_collection(place)
    for start in range(0, len(messages), 500):
        run = messages[start : start + 500]
        about = [{"wing": "chat", "room": "general", "source_file": str(one["id"]), "chunk_index": 0} for one in run]
        drawers.add(
            documents=[f"{one['from']}: {one['text']}" for one in run],
            ids=[str(one["id"]) for one in run],
            metadatas=about,
        )
    for question, k in map(json.loads, sys.stdin):
        answer([int(hit["source_file"]) for hit in search_memories(question, place, n_results=k)["results"]])


def _serve_basic_memory(messages, place, answer):
    import asyncio

    Path(place, "notes").mkdir()
    for one in messages:
        Path(place, "notes", f"{one['id']}.md").write_text(f"{one['from']}: {one['text']}\n")
    subprocess.run(
        [Path(sys.executable).with_name("basic-memory"), "reindex"],
        check=True,
        stdout=subprocess.DEVNULL,
        stdin=subprocess.DEVNULL,
    )

    async def serve():
        from basic_memory.mcp.tools.search import search_notes
        from loguru import logger

        logger.remove()
        for question, k in map(json.loads, sys.stdin):
            found = await search_notes(question, page_size=k, output_format="json")
            answer([int(Path(hit["file_path"]).stem) for hit in found["results"]] if isinstance(found, dict) else [])

    asyncio.run(serve())


if __name__ == "__main__":
    channel, sys.stdout = sys.stdout, sys.stderr
    serve = {"mempalace": _serve_mempalace, "basic_memory": _serve_basic_memory}[sys.argv[1]]
    serve(
        json.loads(Path(sys.argv[2]).read_bytes())["messages"],
        sys.argv[3],
        lambda ids: print(json.dumps(ids), file=channel, flush=True),
    )
    os._exit(0)  # Basic Memory leaves threads behind
