"""A table of positions that the first call builds and keeps, and that a longer input must rebuild."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.positions = None

    def forward(self, x):
        length = x.shape[1]
        if self.positions is None or self.positions.shape[0] < length:
            self.positions = torch.arange(length).float().sin()
        return x + self.positions[:length]


torch.manual_seed(0)
net = Net()
net(torch.randn(2, 6))  # The usual trial run before an export, which fills the cache.
model = net.eval()
args = (torch.randn(2, 4),)
OTHER_INPUTS = [(torch.randn(2, 3),), (torch.randn(2, 9),)]
torch.onnx.export(model, args, "model.onnx", input_names=["x"], dynamic_axes={"x": {1: "length"}})
