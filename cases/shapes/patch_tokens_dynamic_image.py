"""An image of dynamic batch, height and width becomes a row of patch tokens, and then a map again."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Conv2d(3, 4, 2, stride=2)
        self.mix = torch.nn.Linear(4, 5)

    def forward(self, x):
        patches = self.embed(x)
        batch, _, height, width = patches.shape
        tokens = self.mix(patches.flatten(2).transpose(1, 2))
        return tokens.transpose(1, 2).reshape(batch, -1, height, width)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 4, 6),)
OTHER_INPUTS = [(torch.randn(3, 3, 8, 4),)]
axes = {"x": {0: "batch", 2: "height", 3: "width"}}
torch.onnx.export(model, args, "model.onnx", input_names=["x"], dynamic_axes=axes)
