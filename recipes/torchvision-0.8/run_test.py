"""Take an image through a transform and a model, and try the compiled operators. This needs no GPU."""

import torch
from PIL import Image
from torchvision import models, ops, transforms

image = transforms.Compose([transforms.Resize(64), transforms.ToTensor()])(Image.new("RGB", (9, 9), "red"))
assert image[:, 32, 32].tolist() == [1, 0, 0]

model = models.resnet18(num_classes=2)
loss = torch.nn.functional.cross_entropy(model(torch.stack([image, 1 - image])), torch.tensor([0, 1]))
loss.backward()
assert torch.isfinite(loss) and model.conv1.weight.grad.abs().sum() > 0

# torchvision hides a failure to load its extension, until an operator is called.
boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
assert ops.nms(boxes, torch.tensor([0.9, 0.8, 0.7]), 0.5).tolist() == [0, 2]
print("torchvision transforms images, its operators load, and ResNet-18 takes a gradient.")
