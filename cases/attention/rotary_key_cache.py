"""One decoding step: a key is rotated by its position and appended to a cache of dynamic length."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("frequencies", torch.tensor([1.0, 0.1]))

    def forward(self, key, cache):
        angles = self.frequencies * cache.shape[2]
        first, second = key[..., :2], key[..., 2:]
        rotated = [first * angles.cos() - second * angles.sin(), first * angles.sin() + second * angles.cos()]
        return torch.cat([cache, torch.cat(rotated, dim=3)], dim=2)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 2, 1, 4), torch.randn(2, 2, 3, 4))
OTHER_INPUTS = [(torch.randn(2, 2, 1, 4), torch.randn(2, 2, 6, 4))]
torch.onnx.export(model, args, "model.onnx", input_names=["key", "cache"], dynamic_axes={"cache": {2: "past"}})
