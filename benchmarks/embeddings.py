"""Sentence embeddings by all-MiniLM-L6-v2. The model is fetched from Hugging Face once, and the vectors are kept."""

import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from joblib import Memory
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"


@Memory(Path(tempfile.gettempdir(), "psi-exact-embeddings"), verbose=0).cache
def embedded(texts):
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    session, vectors = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx")), []
    for tokens in tokenizer.encode_batch(texts):
        ids = np.array([tokens.ids])[:, np.array(tokens.attention_mask) > 0]
        [by_token] = session.run(None, {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids})
        vectors.append(by_token[0].mean(axis=0))
    return np.array(vectors, dtype=float) / np.linalg.norm(vectors, axis=1, keepdims=True)
