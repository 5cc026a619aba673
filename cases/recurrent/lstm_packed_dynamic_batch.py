# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/microsoft/onnxruntime/issues/11830"
# ///
"""An LSTM over unsorted packed sequences failed in onnxruntime at another batch size than the example's."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(3, 4, num_layers=2, batch_first=True)

    def forward(self, x, lengths):
        packed = torch.nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        return torch.nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(3, 5, 3), torch.tensor([2, 5, 3]))
OTHER_INPUTS = [(torch.randn(4, 5, 3), torch.tensor([4, 1, 5, 2]))]
axes = {"x": {0: "batch"}, "lengths": {0: "batch"}}
torch.onnx.export(model, args, "model.onnx", input_names=["x", "lengths"], dynamic_axes=axes)
