"""Stand-in Macs: what their commands print and what their files hold, in the formats of public captures.

`READY.write_commands(folder)` makes programs to put first on PATH, and `.write_files(root)` lays out what is
found at full paths. `replace(READY, build="17G8030")` is another Mac. Links are relative, so the tree works
under any root. Arguments that the real program's captures do not cover are refused with status 64.
"""

import json
import plistlib
import shlex
import struct
from dataclasses import dataclass, field, replace
from pathlib import Path

HOME = "/Users/ana"
WEB = "387.10.10.10.40."
COMMAND_LINE_TOOLS = "/Library/Developer/CommandLineTools"

# Build, Apple LLVM, clang.
XCODES = {
    "8.2.1": ("8C1002", "8.0.0", "800.0.42.1"),
    "8.3.2": ("8E2002", "8.1.0", "802.0.42"),
    "9.2": ("9C40b", "9.0.0", "900.0.39.2"),
    "9.4": ("9F1027a", "9.1.0", "902.0.39.2"),
    "9.4.1": ("9F2000", "9.1.0", "902.0.39.2"),
    "10.1": ("10B61", "10.0.0", "1000.11.45.5"),
}
WEB_KEXTS = ("com.nvidia.web.NVDAResmanWeb", "com.nvidia.web.NVDAGK100HalWeb", "com.nvidia.web.GeForceWeb")
APPLE_KEXTS = ("com.apple.nvidia.driver.NVDAResman", "com.apple.nvidia.driver.NVDAGK100Hal")


@dataclass(frozen=True)
class Card:
    name: str
    device: int
    vendor: int = 0x10DE
    external: bool = False
    in_profiler: bool = True

    def profile(self):
        vendor = {0x10DE: "NVIDIA (0x10de)", 0x8086: "Intel", 0x1002: "AMD (0x1002)"}[self.vendor]
        bus = "Built-In" if self.vendor == 0x8086 else "PCIe\n      PCIe Lane Width: x8"
        return (
            f"    {self.name}:\n\n      Chipset Model: {self.name}\n"
            f"      Type: {'External GPU' if self.external else 'GPU'}\n      Bus: {bus}\n"
            f"      VRAM (Dynamic, Max): 1024 MB\n      Vendor: {vendor}\n"
            f"      Device ID: {self.device:#06x}\n"
            "      Revision ID: 0x00a2\n      Metal: Supported, feature set macOS GPUFamily1 v3\n"
            "      Displays:\n        Color LCD:\n          Resolution: 2880 x 1800 Retina\n"
            "          Display Serial Number: C02SERIAL\n          Online: Yes\n\n"
        )

    def registry(self):
        """The display controller, and the HDMI audio that shares its card."""
        tunnel = '      "IOPCITunnelled" = Yes\n' if self.external else ""
        return "".join(
            f"+-o {name}  <class IOPCIDevice, id 0x1000002a1, registered, matched, active, retain 30>\n"
            f'    {{\n      "subsystem-vendor-id" = <6b100000>\n{tunnel}'
            f'      "vendor-id" = <{_little(self.vendor)}>\n      "class-code" = <{kind}>\n'
            f'      "device-id" = <{_little(device)}>\n    }}\n    \n\n'
            for name, kind, device in (("GFX0@0", "00000300", self.device), ("HDAU@0,1", "00030400", 0x0E1B))
        )


def _little(number):
    return struct.pack("<I", number).hex()


HD_4000 = Card("Intel HD Graphics 4000", 0x0166, vendor=0x8086)
GT_650M = Card("NVIDIA GeForce GT 650M", 0x0FD5)
GTX_1080_TI = Card("NVIDIA GeForce GTX 1080 Ti", 0x1B06)


def dylib(name, version):
    """The header of a dylib, with only its LC_ID_DYLIB."""
    major, minor, patch = map(int, version.split("."))
    text = f"@rpath/{name}".encode().ljust(40, b"\0")
    command = struct.pack("<6I", 0xD, 24 + len(text), 24, 1, major << 16 | minor << 8 | patch, 0) + text
    return struct.pack("<8I", 0xFEEDFACF, 0x01000007, 3, 6, 1, len(command), 0, 0) + command


def cudnn_library(folder, version):
    name = f"libcudnn.{version.split('.')[0]}.dylib"
    return {f"{folder}/{name}": dylib(name, version)}


def cudnn_header(folder, version):
    parts = zip(("MAJOR", "MINOR", "PATCHLEVEL"), version.split("."), strict=True)
    return {f"{folder}/cudnn.h": "".join(f"#define CUDNN_{name:<10} {number}\n" for name, number in parts)}


def cudnn(root, version):
    return cudnn_header(f"{root}/include", version) | cudnn_library(f"{root}/lib", version)


def script(answers):
    """A program from {arguments: stdout, or (status, stdout, stderr)}."""
    lines = ["#!/bin/sh", 'case "$*" in']
    for arguments, answer in answers.items():
        status, out, err = (0, answer, "") if isinstance(answer, str) else answer
        printed = f"printf %s {shlex.quote(out)}; printf %s {shlex.quote(err)} >&2"
        lines.append(f"{shlex.quote(arguments)}) {printed}; exit {status} ;;")
    return "\n".join([*lines, '*) echo "$0: unexpected arguments: $*" >&2; exit 64 ;;', "esac", ""])


def conda_script(version, parent):
    """`parent` is custom_channels' entry for macgpu, as host and path, or None."""
    entry = '{"auth": "ana:s3cret", "location": "%s", "name": %s, "scheme": "https", "token": "t0ken"}'
    custom = '{"macgpu": %s}' % (entry % (parent, '"macgpu"')) if parent else "{}"
    alias = entry % ("conda.anaconda.invalid", "null")
    config = f'{{"channel_alias": {alias}, "custom_channels": {custom}, "custom_multichannels": {{}}}}\n'
    condarc = {"custom_channels": {"macgpu": f"https://ana:s3cret@{parent}/t/t0ken"}} if parent else {}
    sources = json.dumps({HOME + "/.condarc": condarc})
    answers = {"config --show --json": config, "config --show-sources --json": sources}
    return script({"--version": f"conda {version}\n", **answers})


@dataclass(frozen=True)
class Mac:
    macos: str = "10.13.6"
    build: str = "17G6030"
    cards: tuple = (HD_4000, GT_650M)
    gpu_switch: int = 2
    web_driver: tuple | None = (WEB + "127", "17G6030")  # Its version, and the build that it is for.
    kexts: tuple = (*WEB_KEXTS, "com.nvidia.CUDA")
    nvda_drv: bool = True
    cuda_driver: str | None = "418.163"
    toolkits: tuple = ("10.0.130",)  # /usr/local/cuda links into the last.
    xcode: str | None = "9.4.1"
    only_command_line_tools: bool = False
    conda: str | None = "4.9.2"
    conda_prefix: str = "~/anaconda3"
    has_conda_build: bool = True
    channel_parent: str | None = "anas-server.example"
    files: dict = field(default_factory=dict)  # More files. A Path is a link to it, and `~` is the home.
    commands: dict = field(default_factory=dict)  # Scripts that replace the usual ones. None removes one.

    def _developer_commands(self):
        if not self.xcode:
            dialog = '#!/bin/sh\n: > "$0.opened-a-dialog"\nexit 1\n'
            refusal = (2, "", "xcode-select: error: unable to get active developer directory\n")
            return {"xcode-select": script({"-p": refusal}), "clang": dialog, "xcodebuild": dialog}
        build, llvm, clang = XCODES[self.xcode]
        folder, report = (
            "/Applications/Xcode.app/Contents/Developer",
            f"Xcode {self.xcode}\nBuild version {build}\n",
        )
        if self.only_command_line_tools:
            folder = COMMAND_LINE_TOOLS
            report = (
                1,
                "",
                "xcode-select: error: tool 'xcodebuild' requires Xcode, but active developer directory "
                f"'{folder}' is a command line tools instance\n",
            )
        compiler = (
            f"Apple LLVM version {llvm} (clang-{clang})\nTarget: x86_64-apple-darwin17.7.0\n"
            f"Thread model: posix\nInstalledDir: {folder}/usr/bin\n"
        )
        number = ".".join([*self.xcode.split("."), "0"][:3])
        receipt = (
            f"package-id: com.apple.pkg.CLTools_Executables\nversion: {number}.0.1.1521514116\nvolume: /\n"
        )
        return {
            "xcode-select": script({"-p": folder + "\n", "--print-path": folder + "\n"}),
            "xcodebuild": script({"-version": report}),
            "clang": script({"--version": compiler}),
            "pkgutil": script({"--pkg-info=com.apple.pkg.CLTools_Executables": receipt}),
        }

    def all_commands(self):
        """{name: script}"""
        versions = f"ProductName:\tMac OS X\nProductVersion:\t{self.macos}\nBuildVersion:\t{self.build}\n"
        displays = "".join(card.profile() for card in self.cards if card.in_profiler)
        kexts = "Index Refs Address            Size       Wired      Name (Version) UUID <Linked Against>\n"
        for index, name in enumerate(("com.apple.kpi.bsd", "com.anas-employer.vpn", *self.kexts), 143):
            kexts += f"  {index}    0 0xffffff7f80b90000 0x679000   0x679000   {name} (10.3.3) "
            kexts += "8E2AB3E3-4EE5-3F90-B6D8-54CEB8595A5F <12 7 5 4 3 1>\n"
        unset = (1, "", "nvram: Error getting variable - 'nvda_drv': (iokit/common) data was not found\n")
        commands = {
            "sw_vers": script({"": versions, "-productVersion": self.macos + "\n"}),
            "uname": script({"": "Darwin\n", "-s": "Darwin\n", "-m": "x86_64\n"}),
            "system_profiler": script({"SPDisplaysDataType": "Graphics/Displays:\n\n" + displays}),
            "ioreg": script({"-r -c IOPCIDevice -d 1 -w 0": "".join(card.registry() for card in self.cards)}),
            "kextstat": script({"": kexts}),
            "nvram": script({"nvda_drv": "nvda_drv\t1%00\n" if self.nvda_drv else unset, "boot-args": unset}),
            "pmset": script(
                {"-g": f"Currently in use:\n gpuswitch            {self.gpu_switch}\n sleep   1\n"}
            ),
        }
        commands |= self._developer_commands() | self.commands
        return {name: text for name, text in commands.items() if text is not None}

    def _nvidia_files(self):
        files = {}
        if self.web_driver:
            version, build = self.web_driver
            files["/Library/Extensions/NVDAStartupWeb.kext/Contents/Info.plist"] = plistlib.dumps(
                {
                    "CFBundleGetInfoString": f"NVDAStartupWeb 10.33.0 {version}",
                    "CFBundleShortVersionString": "10.33.0",
                    "CFBundleVersion": "10.3.3",
                    "IOKitPersonalities": {"NVDAStartup": {"NVDARequiredOS": build}},
                }
            )
        if self.cuda_driver:
            framework = "/Library/Frameworks/CUDA.framework/Versions/A"
            files[f"{framework}/Resources/Info.plist"] = plistlib.dumps({"CFBundleVersion": self.cuda_driver})
            files[f"{framework}/Libraries/libcuda_387.10.10.10_mercury.dylib"] = ""
            files["/usr/local/cuda/lib/libcuda.dylib"] = dylib("libcuda.dylib", "1.1.0")
        for version in self.toolkits:
            release = version.rsplit(".", 1)[0]
            root, runtime = f"/Developer/NVIDIA/CUDA-{release}", f"libcudart.{release}.dylib"
            banner = "nvcc: NVIDIA (R) Cuda compiler driver\n"
            banner += f"Cuda compilation tools, release {release}, V{version}\n"
            files[f"{root}/version.txt"] = f"CUDA Version {version}\n"
            files[f"{root}/bin/nvcc"] = script({"--version": banner})
            files[f"{root}/include/cuda.h"] = ""
            files[f"{root}/lib/{runtime}"] = dylib(runtime, version)
            for name in ("bin", "include", "version.txt", f"lib/{runtime}"):
                files[f"/usr/local/cuda/{name}"] = Path(root, name)
        return files

    def all_files(self):
        """{path: text, bytes, or the Path that it links to}"""
        files = self._nvidia_files()
        if self.xcode and not self.only_command_line_tools:
            plist = plistlib.dumps({"CFBundleShortVersionString": self.xcode})
            files["/Applications/Xcode.app/Contents/version.plist"] = plist
        if self.conda:
            files[f"{self.conda_prefix}/bin/conda"] = conda_script(self.conda, self.channel_parent)
        if self.conda and self.has_conda_build:
            files[f"{self.conda_prefix}/bin/conda-build"] = script({"--version": "conda-build 24.5.1\n"})
        return {path: content for path, content in (files | self.files).items() if content is not None}

    def write_commands(self, folder, only=None):
        for name, text in self.all_commands().items():
            if only is None or name in only:
                _write(Path(folder, name), text)

    def write_files(self, root, home=HOME, under=("/",)):
        """Write the files whose paths start with one of `under`, and leave alone any that exist."""
        for name, content in self.all_files().items():
            name = name.replace("~", str(home), 1) if name.startswith("~") else name
            path = Path(root, name.lstrip("/"))
            if not name.startswith(tuple(under)) or path.exists() or path.is_symlink():
                continue
            if isinstance(content, Path):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to("../" * (name.count("/") - 1) + str(content).lstrip("/"))
            else:
                _write(path, content)

    def with_files(self, files):
        return replace(self, files=self.files | files)


def _write(path, content):
    data = content.encode() if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(0o755 if data.startswith(b"#!") else 0o644)


# The Macs of five public write-ups. What one leaves unsaid is taken from the first, or is marked as assumed.

# "Compiling NVIDIA CUDA-enabled pytorch on a 2012 Macbook Pro". Its conda is assumed to be up to date.
MACBOOK_2012 = Mac(
    files=cudnn("/usr/local/cuda", "7.4.2")
    | {
        "~/.bash_profile": "export PATH=/Developer/NVIDIA/CUDA-10.0/bin${PATH:+:${PATH}}\n"
        "export DYLD_LIBRARY_PATH=/usr/local/cuda/lib:$DYLD_LIBRARY_PATH\n"
    }
)

# "CUDA in Macbook Pro (early 2013)", on NVIDIA's forum. The CUDA driver's version is assumed.
MACBOOK_2013_CUDA_8 = Mac(
    toolkits=("8.0.62",),
    conda="4.8.5",
    conda_prefix="~/opt/anaconda3",
    has_conda_build=False,
    channel_parent=None,
    files=cudnn("/Developer/NVIDIA/CUDA-8.0", "5.1.10")
    | {
        "/usr/local/cuda/lib/libcudnn.5.dylib": Path("/Developer/NVIDIA/CUDA-8.0/lib/libcudnn.5.dylib"),
        "~/.bash_profile": 'export PATH="/Developer/NVIDIA/CUDA-8.0/bin:$PATH"\n'
        'export DYLD_LIBRARY_PATH="/Developer/NVIDIA/CUDA-8.0/lib:$DYLD_LIBRARY_PATH"\n'
        'export CUDA_HOME="/usr/local/cuda"\n'
        'export DYLD_LIBRARY_PATH="/usr/local/cuda/extras/CUPTI/lib:$DYLD_LIBRARY_PATH"\n'
        'export CMAKE_PREFIX_PATH=\u201c/Users/ana/opt/anaconda3:$CMAKE_PREFIX_PATH"\n'
        'export CUDNN_LIBRARY="/Developer/NVIDIA/CUDA-8.0/lib/libcudnn.5.dylib"\n',
    },
)

# "Tensorflow 1.12 GPU mac installation".
MAC_WITH_CUDNN_7_4_1 = Mac(xcode="9.4", conda_prefix="~/miniconda3", files=cudnn("/usr/local/cuda", "7.4.1"))

# "Tensorflow 1.12 in MacOS High Sierra with Cuda from Source", on a Mac Pro. Its card is assumed.
MAC_PRO_CUDA_10_1 = Mac(
    cards=(GTX_1080_TI,),
    toolkits=("10.1.105",),
    xcode="8.3.2",
    files=cudnn("/usr/local/cuda", "7.5.0")
    | {
        "~/.bash_profile": "export CUDA_HOME=/usr/local/cuda\n"
        "export DYLD_LIBRARY_PATH=/usr/local/cuda/lib:/usr/local/cuda/extras/CUPTI/lib"
        ":/Developer/NVIDIA/CUDA-10.1/lib\n"
        "export LD_LIBRARY_PATH=$DYLD_LIBRARY_PATH\nexport PATH=$DYLD_LIBRARY_PATH:$PATH\n"
    },
)

# A failed PyTorch build with CUDA 10.1. Its GPU and its Xcode are assumed.
MAC_BUILDING_FOR_VOLTA = Mac(
    build="17G11023",
    web_driver=(WEB + "134", "17G11023"),
    toolkits=("10.1.243",),
    xcode="10.1",
    conda_prefix="~/opt/anaconda3",
    files=cudnn("/usr/local/cuda", "7.6.5") | {"~/.bash_profile": 'export TORCH_CUDA_ARCH_LIST="7.0"\n'},
)

READY = MACBOOK_2012
