# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/opencv/opencv/issues/18076"
# ///
"""OpenCV 4.4 failed on a batch-first bidirectional LSTM with a linear head, as in text recognisers."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(3, 4, batch_first=True, bidirectional=True)
        self.head = torch.nn.Linear(8, 6)

    def forward(self, x):
        return self.head(self.lstm(x)[0])


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 5, 3),)
torch.onnx.export(model, args, "model.onnx")
