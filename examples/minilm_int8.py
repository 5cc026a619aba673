# /// script
# dependencies = ["torch>=2.4", "transformers"]
# [tool.onnx-matrix]
# whole_script = true
# ///
"""MiniLM's sentence embeddings, exported and then quantised to eight bits by onnxruntime, in two ways."""

import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"


class Embedder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = AutoModel.from_pretrained(NAME)

    def forward(self, ids, mask):
        tokens = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def encode(*sentences):
    batch = AutoTokenizer.from_pretrained(NAME)(list(sentences), padding=True, return_tensors="pt")
    return batch["input_ids"], batch["attention_mask"]


OTHER_INPUTS = [encode("Yes."), encode("The train to the coast leaves at nine.", "It rained.", "Who has the keys?")]
axes = {0: "batch", 1: "length"}
torch.onnx.export(
    Embedder().eval(),
    encode("A model that works can fail on its way to production.", "This one is short."),
    "minilm.onnx",
    input_names=["ids", "mask"],
    dynamic_axes={"ids": axes, "mask": axes},
)
quantize_dynamic("minilm.onnx", "int8.onnx")
quantize_dynamic("minilm.onnx", "per_channel.onnx", per_channel=True)
