"""A hand-written ReLU as an ONNX function: the file carries the body, for runtimes that read functions."""

import torch


class Rectify(torch.nn.Module):
    def forward(self, x):
        return x.clamp(min=0)


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(1, 2, 3)
        self.rectify = Rectify()

    def forward(self, x):
        return self.rectify(self.conv(x))


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 1, 5, 5),)
torch.onnx.export(model, args, "model.onnx", opset_version=17, export_modules_as_functions={Rectify})
