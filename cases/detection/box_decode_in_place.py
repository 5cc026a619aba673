"""A YOLO-style head that turns offsets into boxes by assigning to slices of its own output."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        columns, rows = torch.arange(4.0).expand(3, 4), torch.arange(3.0)[:, None].expand(3, 4)
        self.register_buffer("cells", torch.stack([columns, rows], dim=2))
        self.register_buffer("anchor", torch.tensor([10.0, 13.0]))

    def forward(self, x):
        boxes = x.sigmoid()
        boxes[..., :2] = (boxes[..., :2] + self.cells) * 8
        boxes[..., 2:4] = (boxes[..., 2:4] * 2) ** 2 * self.anchor
        return boxes.flatten(1, 2)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 4, 6),)
torch.onnx.export(model, args, "model.onnx")
