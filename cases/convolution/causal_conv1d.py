"""A dilated 1-D convolution padded on the left only, over a dynamic length, as in streaming audio models."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv1d(3, 4, 3, dilation=2)

    def forward(self, x):
        return self.conv(torch.nn.functional.pad(x, (4, 0)))


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 9),)
OTHER_INPUTS = [(torch.randn(2, 3, 14),)]
torch.onnx.export(model, args, "model.onnx", input_names=["x"], dynamic_axes={"x": {2: "length"}})
