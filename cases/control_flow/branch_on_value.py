"""A Python if on a tensor's value, with inputs for both branches."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.small = torch.nn.Linear(4, 3)
        self.large = torch.nn.Linear(4, 3)

    def forward(self, x):
        if x.mean() > 0:
            return self.large(x)
        return self.small(x)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 4) + 2,)
# The mean stays well clear of zero, on the other side.
OTHER_INPUTS = [(torch.randn(2, 4) - 2,)]
torch.onnx.export(model, args, "model.onnx")
