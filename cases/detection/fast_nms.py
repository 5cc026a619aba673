"""Non-maximum suppression without a loop: sort, take pairwise overlaps, and keep a varying number of boxes."""

import torch


class Net(torch.nn.Module):
    def forward(self, boxes, scores):
        scores, order = scores.sort(descending=True)
        boxes = boxes[order]
        low, high = boxes[:, :2], boxes[:, 2:]
        sides = (torch.min(high[:, None], high) - torch.max(low[:, None], low)).clamp(min=0)
        shared, areas = sides.prod(2), (high - low).prod(1)
        overlaps = shared / (areas[:, None] + areas - shared)
        keep = overlaps.triu(1).max(0)[0] < 0.5
        return boxes[keep], scores[keep]


torch.manual_seed(0)
boxes = torch.tensor([[-1.0, 0.0, 4.0, 4.0], [-0.5, 0.0, 4.5, 4.0], [6.0, 5.0, 9.0, 9.0], [6.0, 5.5, 9.0, 9.5]])
apart = boxes + torch.tensor([[0.0], [0.0], [0.0], [20.0]])
model = Net().eval()
args = (boxes, torch.tensor([0.6, 0.9, 0.3, 0.8]))
# Boxes need ordered corners, and overlaps well clear of the threshold. Three survive here, and two above.
OTHER_INPUTS = [(apart, torch.tensor([0.7, 0.2, 0.5, 0.4]))]
torch.onnx.export(model, args, "model.onnx")
