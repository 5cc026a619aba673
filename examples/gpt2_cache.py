# /// script
# dependencies = ["torch>=2.4", "transformers>=5"]
# ///
"""One decoding step of a small GPT-2 with random weights. Its mask covers the cached tokens and the new ones."""

import torch
from transformers import DynamicCache, GPT2Config, GPT2LMHeadModel


class Step(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gpt2 = GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=4, n_embd=64, vocab_size=300, n_positions=256))

    def forward(self, ids, mask, keys, values):
        cache = DynamicCache()
        cache.update(keys, values, 0)
        logits = self.gpt2(ids, attention_mask=mask, past_key_values=cache).logits
        return logits, cache.layers[0].keys, cache.layers[0].values


cached = {0: "batch", 2: "past"}
torch.onnx.export(
    Step().eval(),
    (torch.randint(300, (2, 4)), torch.ones(2, 10, dtype=torch.long), *torch.randn(2, 2, 4, 6, 16).clone().unbind()),
    "gpt2.onnx",
    input_names=["ids", "mask", "keys", "values"],
    dynamic_axes={"ids": {0: "batch", 1: "new"}, "mask": {0: "batch", 1: "total"}, "keys": cached, "values": cached},
)
