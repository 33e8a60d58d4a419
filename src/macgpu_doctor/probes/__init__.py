"""Gather the facts. Nothing here judges, writes a file or needs sudo."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.facts import NO_FACTS, Facts
from macgpu_doctor.probes import build_tools, conda, nvidia, shell, system
from macgpu_doctor.probes.machine import Machine  # noqa: F401


def gather(machine, starts_conda=True):
    # type: (Machine, bool) -> Facts
    """All the facts, whatever the purpose, so that one saved file can be judged for either.

    Without `starts_conda`, they lack conda's version and settings, which only an install is judged by.
    """
    macos = system.macos(machine)
    kernel = "Darwin" if macos else system.kernel(machine)
    if kernel != "Darwin":
        return NO_FACTS._replace(system=kernel)
    assignments, boot_arguments = shell.assignments(machine), system.boot_arguments(machine)
    return Facts(
        system=kernel,
        macos=macos,
        gpus=system.gpus(machine),
        gpu_switch=system.gpu_switch(machine),
        kexts=system.nvidia_kexts(machine),
        nvda_drv=system.nvda_drv(machine, boot_arguments),
        boot_arguments=boot_arguments,
        web_driver=nvidia.web_driver(machine),
        cuda_driver=nvidia.cuda_driver(machine),
        toolkits=nvidia.toolkits(machine),
        cudnn=nvidia.cudnn_files(machine, shell.folders(assignments, "DYLD_LIBRARY_PATH")),
        conda=conda.conda(machine, shell.folders(assignments, "PATH"), starts_conda),
        shell=shell.settings(machine, assignments),
        developer_tools=build_tools.developer_tools(machine),
        homebrew=build_tools.homebrew(machine),
        free_disk_gb=build_tools.free_disk_gb(machine),
        runtime_packages=conda.runtime_packages(machine),
    )
