"""The channel's index.html: one file, with no outside resource, for Safari 11 and later.

It is written at every publish, so it is made of plain strings: a template engine's import alone would cost
more than all of this. Its own address is unknown here; page.js fills that in.
"""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

from macgpu.channel import layout
from macgpu.channel.entries import Entry
from macgpu_doctor.core.frameworks import GPU_FRAMEWORKS, TOOLKIT_PACKAGE

_ASSETS = Path(__file__).with_name("page_assets")

_Choices = set[tuple[str, str]]
"""The frameworks on offer, each as its package's name and its CUDA version."""

_FRAMEWORKS = {framework.package: framework.title for framework in GPU_FRAMEWORKS}
_AUDIT_STYLES = {"passed": "good", "warnings": "fair", "failed": "bad"}
_NONE = '<span class="none">&ndash;</span>'
_ADDRESS = '<span class="address">https://HOST/macgpu</span>'
_HEADINGS = "<thead><tr><th>Package<th>Stack<th>Size<th>GPUs<th>Audit<th>Tests on a Mac"
_CUDNN_NOTICE = (
    '<p class="notice">This channel holds NVIDIA&rsquo;s cuDNN, which is under NVIDIA&rsquo;s license. '
    "Keep it private.</p>"
)
_ENVIRONMENT_FILE = re.compile(r".*/(\w+)-cuda-([\d.]+)\.yml")
_NUMBER = re.compile(r"\d+")
_VERSION = re.compile(r"\d+(\.\d+)*")


def render(entries: Sequence[Entry], extras: Sequence[str]) -> str:
    """The page. `extras` are the paths of the files that are not packages."""
    style, script, frame = (_asset(name) for name in ("page.css", "page.js", "page.html"))
    offered = [entry for entry in entries if not entry.yanked]
    choices = {(entry.name, _stack(entry)) for entry in offered if entry.name in _FRAMEWORKS}
    return Template(frame).substitute(
        style=style,
        style_hash=_policy_hash(style),
        script=script,
        script_hash=_policy_hash(script),
        doctor=_doctor_step() if layout.DOCTOR in extras else "",
        install=_install_lines(choices) + _environment_lines(extras, choices),
        summary=_summary(len(offered), len(entries) - len(offered)),
        packages=_table(entries),
        notice=_CUDNN_NOTICE if any(entry.holds_cudnn for entry in entries) else "",
    )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _lines(markup: str) -> str:
    return f'<div class="lines"><pre>{markup}</pre></div>'


def _link(path: str, text: str) -> str:
    return f'<a href="{escape(path)}">{escape(text)}</a>'


def _doctor_step() -> str:
    fetch = f"curl --netrc-optional -fsSO {_ADDRESS}/{layout.DOCTOR} &amp;&amp;\npython {layout.DOCTOR}"
    return (
        f'<li id="doctor"><h3>Check your Mac</h3><p>{_link(layout.DOCTOR, layout.DOCTOR)} looks at macOS, '
        f"the GPU, the drivers and CUDA, and says what to fix. It changes nothing.</p>{_lines(fetch)}</li>"
    )


def _install_lines(choices: _Choices) -> str:
    blocks = []
    for name, stack in sorted(choices, key=lambda choice: (choice[0], _newest_first(choice[1]))):
        title, environment, specs = _FRAMEWORKS[name], _FRAMEWORKS[name].lower(), name
        if stack:
            title += f", CUDA {stack}"
            environment += f"-cuda{stack}"
            specs += f" {TOOLKIT_PACKAGE}={stack}"
        command = f"conda create -n {environment} -c macgpu -c conda-forge {specs}"
        blocks.append(f'<h4>{title}</h4><div class="by-name">{_lines(command)}</div>')
    return "".join(blocks) or "<p>Neither PyTorch nor TensorFlow is on offer here yet.</p>"


def _stack(entry: Entry) -> str:
    """The CUDA version, if it is one: it comes from a package, and goes into a command."""
    return entry.stack if entry.stack and _VERSION.fullmatch(entry.stack) else ""


def _environment_lines(extras: Iterable[str], choices: _Choices) -> str:
    paths = sorted(path for path in extras if path != layout.DOCTOR and layout.is_extra(path))
    waiting = [path for path in paths if _lacks_its_framework(path, choices)]
    blocks = []
    for path in (path for path in paths if path not in waiting):
        command = _lines(f"conda env create -f {_ADDRESS}/{path}")
        blocks.append(f'<h4>{_link(path, Path(path).name)}</h4><div class="by-file">{command}</div>')
    if blocks:
        blocks.insert(0, '<p class="or">Or take an environment file, with its versions pinned.</p>')
    if waiting:
        links = ", ".join(_link(path, Path(path).name) for path in waiting)
        blocks.append(f'<p class="or">These files need a build that is not on offer here: {links}.</p>')
    return "".join(blocks)


def _lacks_its_framework(path: str, choices: _Choices) -> bool:
    """Going by a name such as pytorch-cuda-10.0.yml. Any other file is taken to be usable."""
    match = _ENVIRONMENT_FILE.fullmatch(path)
    return match is not None and any(
        title.lower() == match[1] and (name, match[2]) not in choices for name, title in _FRAMEWORKS.items()
    )


def _summary(offered: int, yanked: int) -> str:
    return f"{offered:,} on offer" + (f", {yanked:,} yanked" if yanked else "")


def _newest_first(version: str) -> list[int]:
    """Good enough to order a table; the solver has the real rules."""
    return [*(-int(number[:18]) for number in _NUMBER.findall(version)), 1]


def _table(entries: Iterable[Entry]) -> str:
    order = sorted(entries, key=lambda entry: (entry.name, _newest_first(entry.version), -entry.build_number))
    if not order:
        return '<p class="empty">Nothing has been published yet.</p>'
    return f'<div class="scroll"><table>{_HEADINGS}\n{"".join(map(_rows, order))}</table></div>'


def _rows(entry: Entry) -> str:
    stack = f"CUDA {escape(entry.stack)}" if entry.stack else _NONE
    tests = '<span class="tag good">ran</span>' if entry.tested_on_mac else '<span class="tag">not run</span>'
    audit = f'<span class="tag {_AUDIT_STYLES.get(entry.audit, "bad")}">{escape(entry.audit)}</span>'
    row = (
        f"<tr><td>{_link(entry.path, entry.name)} {escape(entry.version)}<small>{escape(entry.build)}</small>"
        f"<td>{stack}<td>{_size(entry.size)}<td>{escape(entry.gpus) or _NONE}<td>{audit}<td>{tests}"
    )
    if entry.yank_reason is None:
        return f"<tbody>{row}\n"
    reason = f'<span class="tag bad">yanked</span> {escape(entry.yank_reason)}'
    return f'<tbody class="yanked">{row}<tr class="reason"><td colspan="6">{reason}\n'


def _size(size: int) -> str:
    """In the decimal units that the Finder uses."""
    amount = size / 1000
    for unit in ("kB", "MB"):
        if amount < 999.95:
            return f"{amount:.1f} {unit}"
        amount /= 1000
    return f"{amount:.1f} GB"
