# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/71695"
# tags = ["quick"]
# ///
"""Top-k of the scores above a threshold kept the example's k, and failed on an image with fewer candidates."""

import torch


class Net(torch.nn.Module):
    def forward(self, scores):
        candidates = scores[scores > 0.5]
        return candidates.topk(min(3, candidates.shape[0]))[0]


torch.manual_seed(0)
model = Net().eval()
args = (torch.tensor([0.9, 0.1, 0.7, 0.6, 0.2, 0.8]),)
OTHER_INPUTS = [(torch.tensor([0.3, 0.65, 0.1, 0.2, 0.95, 0.4]),)]
torch.onnx.export(model, args, "model.onnx")
