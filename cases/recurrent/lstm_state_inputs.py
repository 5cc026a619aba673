# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/opencv/opencv/issues/21118"
# ///
"""OpenCV could not load an LSTM whose hidden and cell states are inputs of the model."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(5, 4)

    def forward(self, x, hidden, cell):
        steps, (hidden, cell) = self.lstm(x, (hidden, cell))
        return steps, hidden, cell


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(3, 2, 5), torch.randn(1, 2, 4), torch.randn(1, 2, 4))
torch.onnx.export(model, args, "model.onnx")
