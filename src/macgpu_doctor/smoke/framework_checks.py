"""Check an installed PyTorch or TensorFlow: the recipes' test, and the working half of `macgpu smoke`.

    python framework_checks.py pytorch --cuda 10.0 --cudnn 7.4.2

No GPU is needed. If there is one, its results are compared with the CPU's. The exit status is 1 if a
check fails. This is one file, for Python 2.7 and 3.6 or later, because recipes and smoke copy it whole.
"""

from __future__ import division, print_function

import argparse
import ctypes
import glob
import json
import os
import re
import shutil
import sys
import tempfile
import traceback
from importlib import import_module
from timeit import default_timer

MYPY = False
if MYPY:
    from typing import Any, Callable, Dict, List, Optional, Tuple  # noqa: F401

    Job = Callable[[], Any]

# A 1 GB card that also drives the display can leave TensorFlow about 80 MiB. No array here passes 4 MiB.
SHAPES = {
    "matmul": [(1024, 1024), (1024, 1024)],
    "convolution": [(8, 16, 64, 64), (32, 16, 3, 3)],  # Images as NCHW, filters as OIHW.
    "training": [(32, 3, 16, 16), (8, 3, 3, 3), (32, 8, 14, 14)],  # Images, filters, targets.
    "fusion": [(256, 256), (256, 256)],
}  # type: Dict[str, List[Tuple[int, ...]]]
GPU_WORK = ("matmul", "convolution", "training")
STEPS = 10
LEARNING_RATE = 0.1
SCRIPT_RUNS = 3  # TorchScript watches a function's first runs before it fuses anything.
WORKER_SECONDS = 120  # From Python 3.8 on, a DataLoader worker imports PyTorch again.
TOLERANCE = 1e-3  # Of the largest value. Rounding in float32 stays far below it.


class Failed(Exception):
    """A check ran, and found a fault."""


class Skipped(Exception):
    """A check does not apply here."""


def loaded_library(name):
    # type: (str) -> Optional[str]
    """The path of libNAME if this process has loaded it."""
    if sys.platform == "darwin":
        dyld = ctypes.CDLL(None)
        dyld._dyld_get_image_name.restype = ctypes.c_char_p
        images = [dyld._dyld_get_image_name(index) for index in range(dyld._dyld_image_count())]
    else:
        with open("/proc/self/maps", "rb") as maps:
            images = [line.rstrip().split(None, 5)[-1] for line in maps]
    paths = (os.path.realpath(image.decode("utf-8", "replace")) for image in images if image)
    return next((path for path in paths if re.match(r"lib%s[.-]" % name, os.path.basename(path))), None)


def dotted_cudnn(number):
    # type: (int) -> str
    return "%d.%d.%d" % (number // 1000, number % 1000 // 100, number % 100)


def numbers(version):
    # type: (str) -> List[int]
    return [int(part) for part in re.findall(r"\d+", version.split("+")[0])]


def agree(found, wanted):
    # type: (str, str) -> bool
    """Whether two versions are the same as far as both go: 10.0.130 is 10.0, and 7.4.2 is not 7.5."""
    return all(ours == theirs for ours, theirs in zip(numbers(found), numbers(wanted)))


class PyTorch(object):
    title = "PyTorch"
    cpu, gpu = "cpu", "cuda"
    takes_later_cudnn = False  # It tells the version that it was compiled with, and checks the rest itself.

    def __init__(self):
        # type: () -> None
        self.module = import_module("torch")  # type: Any
        self.cpu_checks = [("dataloader", self.data_loader)]  # type: List[Tuple[str, Callable[[], str]]]
        self.gpu_work = list(GPU_WORK)
        if numbers(self.module.__version__)[:2] > [1, 0]:  # 1.0 has MKL, and its fuser writes no __ldg.
            self.cpu_checks.append(("lapack", self.linear_algebra))
            self.gpu_work.append("fusion")
        if any(os.path.isfile(os.path.join(entry, "torchvision", "__init__.py")) for entry in sys.path):
            self.cpu_checks.append(("torchvision", self.torchvision))

    def cuda_version(self):
        # type: () -> str
        if not self.module.version.cuda:
            raise Failed("This PyTorch was built without CUDA.")
        return str(self.module.version.cuda)

    def cudnn_version(self):
        # type: () -> str
        loaded = import_module("torch.backends.cudnn").version()
        if not loaded:
            raise Failed("This PyTorch was built without cuDNN.")
        return dotted_cudnn(getattr(self.module._C, "_cudnn_version", lambda: loaded)())

    def load_extensions(self):
        # type: () -> str
        """The run-time compiler: 1.0 hides its ImportError, and 1.7 opens it only when it is needed."""
        folder = os.path.dirname(self.module.__file__)
        if glob.glob(os.path.join(folder, "_nvrtc*.so")):
            return import_module("torch._nvrtc").__name__
        for name in ("libcaffe2_nvrtc.dylib", "libcaffe2_nvrtc.so"):
            if os.path.exists(os.path.join(folder, "lib", name)):
                ctypes.CDLL(os.path.join(folder, "lib", name))
                return name
        raise Skipped("This build has no run-time compiler.")

    def data_loader(self):
        # type: () -> str
        """On macOS a worker shares its tensors through the program torch_shm_manager, which must load too."""
        data, rows = import_module("torch.utils.data"), sample("fusion")[0][:4]
        dataset = data.TensorDataset(self.module.from_numpy(rows))
        ((batch,),) = data.DataLoader(dataset, batch_size=len(rows), num_workers=1, timeout=WORKER_SECONDS)
        require_close(batch.numpy(), rows, "A DataLoader worker's batch differs from its data")
        return "a worker process delivers a batch"

    def linear_algebra(self):
        # type: () -> str
        """A build that finds no LAPACK goes without, and Accelerate has given wrong float32 dots before."""
        torch, numpy = self.module, import_module("numpy")
        if not torch._C.has_lapack:
            raise Failed("This PyTorch was built without LAPACK.")
        row = sample("fusion")[0][0]
        dot = torch.dot(torch.from_numpy(row), torch.from_numpy(row)).item()
        require_close(numpy.array([dot]), numpy.array([row.dot(row)]), "torch.dot differs from NumPy's")
        matrix = sample("fusion")[0] + 32 * numpy.eye(len(row), dtype="float32")
        inverse = torch.inverse(torch.from_numpy(matrix)).numpy()
        require_close(inverse, numpy.linalg.inv(matrix), "torch.inverse differs from NumPy's")
        return "dot and inverse agree with NumPy"

    def torchvision(self):
        # type: () -> str
        """From 0.3 on it has compiled operators, and hides a failure to load them until one is called."""
        vision, torch = import_module("torchvision"), self.module
        red = vision.transforms.ToTensor()(import_module("PIL.Image").new("RGB", (2, 2), "red"))
        if red[:, 0, 0].tolist() != [1, 0, 0]:
            raise Failed("torchvision did not turn a red image into a red tensor.")
        if not hasattr(vision, "ops"):
            return "torchvision %s" % vision.__version__
        boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
        if vision.ops.nms(boxes, torch.tensor([0.9, 0.8, 0.7]), 0.5).tolist() != [0, 2]:
            raise Failed("torchvision's nms kept the wrong boxes.")
        on_gpu = getattr(getattr(vision, "version", None), "cuda", None)
        limit = "" if on_gpu else "; its own operators, such as nms, run on the CPU alone"
        return "torchvision %s%s" % (vision.__version__, limit)

    def find_gpu(self, explain_absence):
        # type: (bool) -> Optional[str]
        cuda = self.module.cuda
        if not cuda.is_available():
            if explain_absence:
                cuda.init()  # Raises with the reason, which is_available() keeps to itself.
            return None
        card = cuda.get_device_properties(0)
        return "%s, compute capability %d.%d" % (card.name, card.major, card.minor)

    def prepare(self, work, device, arrays):
        # type: (str, str, List[Any]) -> Job
        torch, convolve = self.module, import_module("torch.nn.functional").conv2d
        inputs = [torch.from_numpy(array).to(device) for array in arrays]
        if work == "convolution" and device == "cuda" and not torch.backends.cudnn.is_acceptable(inputs[0]):
            raise Failed("PyTorch would not use cuDNN for the convolution.")

        def train(images, start, targets):
            # type: (Any, Any, Any) -> Any
            filters = start.clone().requires_grad_()
            optimizer = torch.optim.SGD([filters], lr=LEARNING_RATE)
            losses = []
            for _ in range(STEPS):
                optimizer.zero_grad()
                loss = (torch.tanh(convolve(images, filters)) - targets).pow(2).mean()
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
            return torch.tensor(losses)

        if work == "fusion":
            return self._scripted(inputs)
        operation = {"matmul": torch.mm, "convolution": convolve, "training": train}[work]
        return lambda: operation(*inputs).cpu().numpy()

    def _scripted(self, inputs):
        # type: (List[Any]) -> Job
        """On a GPU, TorchScript makes these steps into one kernel, and compiles it with NVRTC."""
        torch = self.module
        function = torch.jit.trace(lambda x, y: torch.tanh(x * y + x) * y, tuple(inputs), check_trace=False)
        try:
            for _ in range(SCRIPT_RUNS):
                function(*inputs)
            return lambda: function(*inputs).cpu().numpy()
        except RuntimeError as error:
            if "__ldg" not in str(error):
                raise
            traceback.print_exc()
        raise Failed(
            "TorchScript's fusers are on, and write kernels with __ldg, which compute capability 3.0 lacks. "
            "Call torch._C._jit_override_can_fuse_on_gpu(False), as pytorch-cuda-mac does."
        )


class TensorFlow(object):
    title = "TensorFlow"
    cpu, gpu = "/cpu:0", "/gpu:0"
    takes_later_cudnn = True  # It tells only what it loaded; from cuDNN 7 on, a later minor version serves.
    cpu_checks, gpu_work = (), GPU_WORK

    def __init__(self):
        # type: () -> None
        os.environ["TF_CUDNN_WORKSPACE_LIMIT_IN_MB"] = "16"
        self.module = import_module("tensorflow")  # type: Any
        self.v1 = getattr(getattr(self.module, "compat", None), "v1", self.module)  # type: Any

    def _recorded(self, key):
        # type: (str) -> str
        """Later versions open CUDA's libraries on first use, and keep a record of what they need."""
        record = sys.modules.get("tensorflow.python.platform.build_info")
        version = getattr(record, "build_info", {}).get(key) or getattr(record, key + "_number", None)
        if not version:
            raise Skipped("This build has not loaded the library, and does not record its version.")
        return str(version)

    def cuda_version(self):
        # type: () -> str
        if not self.module.test.is_built_with_cuda():
            raise Failed("This TensorFlow was built without CUDA.")
        named = re.search(r"\d+\.\d+", os.path.basename(loaded_library("cudart") or ""))
        return named.group() if named else self._recorded("cuda_version")

    def cudnn_version(self):
        # type: () -> str
        path = loaded_library("cudnn")
        return dotted_cudnn(ctypes.CDLL(path).cudnnGetVersion()) if path else self._recorded("cudnn_version")

    def load_extensions(self):
        # type: () -> str
        """tf.contrib opens its own op libraries, each of which must find CUDA."""
        if numbers(self.module.__version__)[0] > 1:
            raise Skipped("This version has no tf.contrib.")
        import_module("tensorflow.contrib")
        return "tensorflow.contrib"

    def _session(self, graph, device, strict=True):
        # type: (Any, str, bool) -> Any
        """If `strict`, an op that cannot run on the device is an error, and is not moved to the CPU."""
        config = self.v1.ConfigProto(allow_soft_placement=not strict)
        config.device_count["GPU"] = int(device != self.cpu)
        config.gpu_options.allow_growth = True
        return self.v1.Session(graph=graph, config=config)

    def find_gpu(self, explain_absence):
        # type: (bool) -> Optional[str]
        """TensorFlow logs why it has no GPU without being asked."""
        self._session(self.v1.Graph(), self.gpu).close()  # The first sets how all later ones take memory.
        devices = import_module("tensorflow.python.client.device_lib").list_local_devices()
        cards = [str(device.physical_device_desc) for device in devices if device.device_type == "GPU"]
        return re.sub(r"device: \d+, name: |, pci bus id: [^,]*|:", "", cards[0]) if cards else None

    def prepare(self, work, device, arrays):
        # type: (str, str, List[Any]) -> Job
        tf, graph = self.v1, self.v1.Graph()
        if work != "matmul":  # Images as NHWC and filters as HWIO: the CPU kernels take nothing else.
            arrays = [a.transpose((2, 3, 1, 0) if n == 1 else (0, 2, 3, 1)) for n, a in enumerate(arrays)]
        with graph.as_default(), tf.device(device):
            # Constants would be folded on the CPU before the GPU saw them.
            inputs = [tf.placeholder(tf.float32, array.shape) for array in arrays]
            if work == "matmul":
                steps = [tf.matmul(*inputs)]
            elif work == "convolution":
                steps = [tf.transpose(tf.nn.conv2d(inputs[0], inputs[1], [1] * 4, "VALID"), [0, 3, 1, 2])]
            else:
                filters = tf.Variable(inputs[1])
                guess = tf.tanh(tf.nn.conv2d(inputs[0], filters, [1] * 4, "VALID"))
                loss = tf.reduce_mean(tf.square(guess - inputs[2]))
                descend = tf.train.GradientDescentOptimizer(LEARNING_RATE).minimize(loss)
                steps = [filters.initializer] + [loss, descend] * STEPS
        # Gradients bring integer ops with them, some of which have no GPU kernel.
        session, feed = self._session(graph, device, strict=work != "training"), dict(zip(inputs, arrays))

        def job():
            # type: () -> Any
            results = [session.run(step, feed) for step in steps]
            return import_module("numpy").array(results[1::2]) if work == "training" else results[0]

        return job


FRAMEWORKS = {"pytorch": PyTorch, "tensorflow": TensorFlow}  # type: Dict[str, Any]


def sample(work):
    # type: (str) -> List[Any]
    random = import_module("numpy").random.RandomState(0)
    return [random.uniform(-0.5, 0.5, shape).astype("float32") for shape in SHAPES[work]]


def require_close(found, expected, what):
    # type: (Any, Any, str) -> None
    error = abs(found - expected).max() / abs(expected).max()
    if not error <= TOLERANCE:  # Written so that NaN fails.
        raise Failed("%s by %.2g of the largest value." % (what, error))


def timed(job):
    # type: (Job) -> Tuple[Any, float]
    job()  # The first run loads kernels and chooses algorithms.
    start = default_timer()
    return job(), default_timer() - start


class Checks(object):
    """Runs the checks in order. Each returns what it saw, or raises."""

    def __init__(self, options):
        # type: (argparse.Namespace) -> None
        self.options = options
        self.framework = None  # type: Any
        self.card = None  # type: Optional[str]
        self.failed = False

    def run(self):
        # type: () -> bool
        if not self.check("import", self.load):
            return False
        self.check("cpu", self.compute)
        self.check("extensions", self.framework.load_extensions)
        for name, function in self.framework.cpu_checks:
            self.check(name, function)
        if self.check("cuda", self.cuda):
            self.check("cudnn", self.cudnn)
            if self.check("gpu", self.gpu) and self.card:
                for work in self.framework.gpu_work:
                    self.check(work, self.compare, work)
        return not self.failed

    def check(self, name, function, *arguments):
        # type: (str, Callable[..., str], *str) -> bool
        self.record(name, "started", "")  # If the process dies, this says where.
        try:
            status, detail = "passed", function(*arguments)
        except Skipped as reason:
            status, detail = "skipped", str(reason)
        except Failed as fault:
            status, detail = "failed", str(fault)
        except Exception as error:
            traceback.print_exc()
            status, detail = "failed", "%s: %.400s" % (type(error).__name__, " ".join(str(error).split()))
        print("%-8s %-12s %s" % (status, name, detail))
        sys.stdout.flush()
        self.record(name, status, detail)
        self.failed = self.failed or status == "failed"
        return status != "failed"

    def record(self, name, status, detail):
        # type: (str, str, str) -> None
        if self.options.results:
            with open(self.options.results, "a") as results:
                results.write(json.dumps({"name": name, "status": status, "detail": detail}) + "\n")

    def load(self):
        # type: () -> str
        self.framework = FRAMEWORKS[self.options.framework]()
        found, wanted = str(self.framework.module.__version__), self.options.version
        if wanted and not agree(found, wanted):
            raise Failed("This is %s %s, not %s." % (self.framework.title, found, wanted))
        return "%s %s" % (self.framework.title, found)

    def compute(self):
        # type: () -> str
        framework, (left, right) = self.framework, sample("matmul")
        product = framework.prepare("matmul", framework.cpu, [left, right])()
        require_close(product, left.dot(right), "The CPU's matmul differs from NumPy's")
        losses = framework.prepare("training", framework.cpu, sample("training"))()
        if not losses[-1] < losses[0]:
            raise Failed("Training on the CPU did not lower the loss.")
        return "matmul agrees with NumPy; %d training steps lower the loss" % STEPS

    def cuda(self):
        # type: () -> str
        found, wanted = self.framework.cuda_version(), self.options.cuda
        if wanted and not agree(found, wanted):
            raise Failed("This %s was built with CUDA %s, not %s." % (self.framework.title, found, wanted))
        return "CUDA %s" % found

    def cudnn(self):
        # type: () -> str
        found, wanted = self.framework.cudnn_version(), self.options.cudnn
        if wanted and not agree(found, wanted):
            have, need = numbers(found), numbers(wanted)
            if not (self.framework.takes_later_cudnn and have[0] == need[0] >= 7 and have > need):
                raise Failed("This %s uses cuDNN %s, not %s." % (self.framework.title, found, wanted))
        return "cuDNN %s" % found

    def gpu(self):
        # type: () -> str
        self.card = self.framework.find_gpu(self.options.need_gpu)
        if not self.card:
            raise (Failed if self.options.need_gpu else Skipped)("%s sees no GPU." % self.framework.title)
        return str(self.card)

    def compare(self, work):
        # type: (str) -> str
        framework, arrays = self.framework, sample(work)
        expected, on_cpu = timed(framework.prepare(work, framework.cpu, arrays))
        found, on_gpu = timed(framework.prepare(work, framework.gpu, arrays))
        require_close(found, expected, "The GPU's %s differs from the CPU's" % work)
        return "GPU %.1f ms, CPU %.1f ms" % (on_gpu * 1000, on_cpu * 1000)


def parse(argv):
    # type: (List[str]) -> argparse.Namespace
    parser = argparse.ArgumentParser(description="Check an installed PyTorch or TensorFlow.")
    parser.add_argument("framework", choices=sorted(FRAMEWORKS))
    parser.add_argument("--version", help="the framework's version; any if left out")
    parser.add_argument("--cuda", help="the CUDA version that it was built with; any if left out")
    parser.add_argument("--cudnn", help="the cuDNN version that it was built with; any if left out")
    parser.add_argument("--need-gpu", action="store_true", help="fail if there is no GPU")
    parser.add_argument("--results", type=os.path.abspath, help="append each result to this file as JSON")
    return parser.parse_args(argv)


def main():
    # type: () -> int
    options = parse(sys.argv[1:])
    # The packages must load by rpath alone. dyld reads its variables once, at start, so start again.
    clean = {name: value for name, value in os.environ.items() if not name.startswith("DYLD_")}
    if len(clean) < len(os.environ):
        os.execve(sys.executable, [sys.executable] + sys.argv, clean)
    if sys.version_info[0] > 2:
        import_module("faulthandler").enable()
    # A source tree here, or beside this file, would be imported in place of the installed package.
    nearby = (os.path.realpath(os.curdir), os.path.dirname(os.path.realpath(__file__)))
    sys.path[:] = [os.path.abspath(entry) for entry in sys.path if os.path.realpath(entry) not in nearby]
    import_module("multiprocessing")  # It notes this folder, from which a spawned worker finds this file.
    empty = tempfile.mkdtemp()
    os.chdir(empty)
    try:
        return 0 if Checks(options).run() else 1
    finally:
        shutil.rmtree(empty, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(main())
