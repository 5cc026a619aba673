# /// script
# dependencies = ["torch", "transformers"]
# ///
"""The sentence encoder all-MiniLM-L6-v2, with a dynamic batch size and sequence length."""

import torch
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(torch.nn.Module):
    """Takes its inputs by position, which TorchScript needs."""

    def __init__(self):
        super().__init__()
        self.bert = AutoModel.from_pretrained(NAME)

    def forward(self, input_ids, attention_mask):
        return self.bert(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def encode(*sentences):
    batch = tokenizer(list(sentences), padding=True, return_tensors="pt")
    return batch["input_ids"], batch["attention_mask"]


tokenizer = AutoTokenizer.from_pretrained(NAME)
OTHER_INPUTS = [encode("Three sentences.", "One of them is a good deal longer than the other two are.", "Short.")]
axes = {0: "batch", 1: "sequence"}
torch.onnx.export(
    Encoder().eval(),
    encode("The export works.", "Does it give the right numbers?"),
    "minilm.onnx",
    input_names=["input_ids", "attention_mask"],
    output_names=["hidden"],
    dynamic_axes={"input_ids": axes, "attention_mask": axes, "hidden": axes},
)
