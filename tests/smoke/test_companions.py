"""The releases that docs/add-ons.md names, each at work on its framework's official Linux build."""

import re
import subprocess

import pytest

from support.cli import REPOSITORY
from support.linux_builds import linux_build

pytestmark = [pytest.mark.optin, pytest.mark.slow]

BUILDS = {
    "PyTorch 1.0.1": ("pytorch", "torch", None),
    "PyTorch 1.7.1": ("pytorch-1.7", "torch", "pytorch-1.7.yaml"),
    "TensorFlow 1.12.0": ("tensorflow", "tensorflow", None),
    "TensorFlow 1.1.0": ("tensorflow-1.1", "tensorflow", "cuda-8.0.yaml"),
}
ROWS = re.findall(r"(?m)^\| (\w+ [\d.]+) \| (.*) \|$", (REPOSITORY / "docs/add-ons.md").read_text())

USES = {
    "pytorch-ignite": """
import torch
from ignite.engine import create_supervised_trainer
model = torch.nn.Linear(2, 1)
trainer = create_supervised_trainer(model, torch.optim.SGD(model.parameters(), 0.1), torch.nn.MSELoss())
assert trainer.run([(torch.ones(4, 2), torch.ones(4, 1))], max_epochs=30).output < 0.01
""",
    "skorch": """
import numpy, skorch, torch
x = numpy.ones((20, 2), "float32")
net = skorch.NeuralNetRegressor(torch.nn.Linear(2, 1), lr=0.1, max_epochs=30).fit(x, x[:, :1])
assert abs(net.predict(x) - 1).max() < 0.1
""",
    "scikit-learn": "import sklearn.model_selection",
    "tensorboardX": """
import os, tensorboardX, torch
with tensorboardX.SummaryWriter("runs") as writer:
    writer.add_histogram("weights", torch.nn.Linear(2, 9).weight, 0)
assert os.listdir("runs")
""",
    "Keras": """
import keras, numpy
model = keras.models.Sequential([keras.layers.Dense(1, input_shape=(2,))])
model.compile(keras.optimizers.SGD(0.1), "mse")
assert model.fit(numpy.ones((4, 2)), numpy.ones(4), epochs=30).history["loss"][-1] < 0.01
""",
    "tensorflow-hub": """
import tensorflow as tf, tensorflow_hub as hub
def double():
    x = tf.placeholder(tf.float32, [])
    hub.add_signature(inputs=x, outputs=2 * x)
assert tf.Session().run(hub.Module(hub.create_module_spec(double))(2.0)) == 4
""",
    "tensorflow-probability": """
import tensorflow as tf, tensorflow_probability as tfp
assert tf.Session().run(tfp.distributions.Normal(0.0, 1.0).cdf(0.0)) == 0.5
""",
}


@pytest.mark.parametrize("framework", BUILDS)
def test_the_listed_releases_work_and_leave_the_framework_alone(framework, tmp_path):
    (recipe, module, variant), releases = BUILDS[framework], re.findall("`(.*?)`", dict(ROWS)[framework])
    python = linux_build(recipe, module, tmp_path / "env", variant).python
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--prefer-binary", *releases], check=True)

    unchanged = f"import {module}; assert {module}.__version__.startswith('{framework.split()[1]}')"
    for script in [unchanged, *(USES[release.partition("==")[0]] for release in releases)]:
        result = subprocess.run([python, "-c", script], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, script + result.stderr
