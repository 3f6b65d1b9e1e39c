"""A sentence-embedding model in ONNX form. Only `--semantic` imports this, as it needs the extra of that name."""

import logging
import os
from collections.abc import Callable
from functools import lru_cache

import huggingface_hub
import numpy as np
import onnxruntime
import orjson
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from mycelium.journal import text
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import Notify

VARIABLE = "MYCELIUM_EMBEDDING_MODEL"
DEFAULT = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_MOST_TOKENS = 256


class Model:
    def __init__(self, key: str, weights: str, tokenizer: str, pooling: str | None) -> None:
        self.key = key  # differs between models whose vectors cannot be compared
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # its errors reach us as exceptions
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [one.name for one in self._session.get_inputs()]
        self._uses_first_token = False
        if pooling:
            with open(pooling, "rb") as file:
                self._uses_first_token = bool(orjson.loads(file.read()).get("pooling_mode_cls_token"))
        self.width = len(self.embed("a test"))

    def embed(self, passage: str) -> NDArray[np.float32]:
        """A vector of length 1. There are no batches: in a quantised model their members affect each other."""
        valid = passage.encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(valid, padding=None, truncation=Truncation(_MOST_TOKENS)).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        if vector.ndim == 2:
            vector = vector[0] if self._uses_first_token else vector.mean(axis=0)
        unit: NDArray[np.float32] = (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)
        return unit


def load(notify: Notify) -> Model:
    """The model that the environment names, by folder or on Hugging Face. It is downloaded once."""
    name = os.environ.get(VARIABLE) or DEFAULT
    try:
        weights, tokenizer, pooling = _files(name, notify)
        found = os.stat(weights)
        return _loaded(f"{os.path.realpath(weights)} {found.st_size} {found.st_mtime_ns}", weights, tokenizer, pooling)
    except Exception as error:  # these libraries share no narrower class
        cause = text.summary(str(error), 160)
        raise MyceliumError(
            f"cannot load the model {name}: {cause}; set {VARIABLE} to a Hugging Face name or a folder with "
            f"model.onnx and {_TOKENIZER}, or search without --semantic"
        ) from error


_loaded = lru_cache(maxsize=1)(Model)


def _files(name: str, notify: Notify) -> tuple[str, str, str | None]:
    def in_folder(file: str) -> str | None:
        path = os.path.join(os.path.expanduser(name), file)
        return path if os.path.isfile(path) else None

    def in_cache(file: str) -> str | None:
        path = huggingface_hub.try_to_load_from_cache(name, file)
        return path if isinstance(path, str) else None

    def on_hub(file: str) -> str | None:
        try:
            return str(huggingface_hub.hf_hub_download(name, file))
        except EntryNotFoundError as error:
            if isinstance(error, LocalEntryNotFoundError) and file == _TOKENIZER:
                raise
            return None

    if os.path.isdir(name) or name.startswith(("/", ".", "~")):
        found = _gather(in_folder)
    elif not (found := _gather(in_cache)):
        notify(f"downloading the model {name} from Hugging Face")
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        found = _gather(on_hub)
    if not found:
        raise FileNotFoundError("its files were not found")
    return found


def _gather(fetch: Callable[[str], str | None]) -> tuple[str, str, str | None] | None:
    tokenizer = fetch(_TOKENIZER)
    weights = tokenizer and next(filter(None, map(fetch, _WEIGHTS)), None)
    return (weights, tokenizer, fetch(_POOLING)) if weights and tokenizer else None
