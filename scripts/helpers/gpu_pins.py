"""Give a framework's package the pins that keep its environment on the GPU build.

A package's constraints hold only while it is installed, so micromamba meets an add-on's need for a CPU build
by removing the GPU one. Every client also reads pins from the environment's condarc.d, and stops instead.
The pins name no version, so another release from the channel can still be installed. `allow_uninstall` keeps
micromamba from removing the framework to make room for, say, a newer NumPy. conda ignores that setting.
"""

import argparse
import os

from entry_point import run

# The channel's empty alias, and then the other packages that install the same files.
PINS = {
    "pytorch-cuda-mac": ["pytorch * macgpu_*", "pytorch-cpu <0a0", "caffe2 <0a0"],
    "tensorflow-gpu-mac": ["tensorflow * macgpu_*", "tensorflow-base <0a0", "tensorflow-gpu <0a0"],
    "torchvision-cuda-mac": ["torchvision * macgpu_*", "torchvision-cpu <0a0"],
}


def write_pins(prefix: str, package: str) -> None:
    os.makedirs(os.path.join(prefix, "condarc.d"), exist_ok=True)
    with open(os.path.join(prefix, "condarc.d", package + ".yml"), "w") as file:
        file.write(
            f"# These pins stop a CPU build from replacing {package}. To allow one, remove that package.\n"
        )
        file.write("allow_uninstall: false\npinned_packages:\n")
        file.writelines(f'  - "{pin}"\n' for pin in PINS[package])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", choices=sorted(PINS))
    parser.add_argument("--prefix", required=True)
    arguments = parser.parse_args()
    write_pins(arguments.prefix, arguments.package)


if __name__ == "__main__":
    run(main)
