"""The steps of the set-up that depend on what the channel holds.

An element with `data-when="KEY=VALUE"` shows only in that case: see page.js. Where scripts are off, the lines
for conda and a server show, for every choice.
"""

import shlex
from collections.abc import Sequence
from html import escape
from pathlib import PurePosixPath

from macgpu.channel import layout
from macgpu.channel.page.choices import Choice
from macgpu.channel.page.markup import link, tag
from macgpu.channel.storage.catalog import Catalog
from macgpu_doctor.core.frameworks import BY_PACKAGE, PYTORCH, TENSORFLOW
from macgpu_doctor.tables.conda import FIRST_SOUND, MINIFORGE_INSTALLER, MINIFORGE_URL

_ADDRESS = '<span class="address">https://HOST/macgpu</span>'
_CONDA = '<span class="conda">conda</span>'
_CHANNELS = "-c macgpu -c conda-forge"
_FETCH = "curl --netrc-optional -fsS"
_NAME_THE_GPU = {
    PYTORCH.package: "import torch; print(torch.cuda.get_device_name(0))",
    TENSORFLOW.package: "from tensorflow.python.client import device_lib as d; print(d.list_local_devices())",
}


def _lines(*commands: str, kind: str = "") -> str:
    """Joined with &&, so that the shell has read them all before one of them asks a question."""
    markup = " &amp;&amp;\n".join(commands)
    return f'<div class="lines {kind}"><pre>{markup}</pre></div>'


def _words(*words: str) -> str:
    return escape(shlex.join(words))


def _when(case: str, markup: str, *, hidden: bool = False) -> str:
    return f'<div data-when="{case}"{" hidden" * hidden}>{markup}</div>'


def _option(key: str, value: object, markup: str, *, checked: bool = False) -> str:
    return f'<label><input type="radio" name="{key}" value="{value}"{" checked" * checked}>{markup}</label>'


def _step(name: str, title: str, markup: str) -> str:
    return f'<li id="{name}"><h3>{title}</h3>{markup}</li>\n'


def check_the_mac(catalog: Catalog) -> str:
    if layout.DOCTOR not in catalog.extras:
        return ""
    text = (
        f"<p>{link(layout.DOCTOR, layout.DOCTOR)} looks at macOS, the GPU, the drivers and CUDA, and says "
        "what fits and what to fix. It changes nothing. What it says of conda, the next step mends.</p>"
    )
    lines = _lines(f"{_FETCH} -o ~/{layout.DOCTOR} {_ADDRESS}/{layout.DOCTOR}", f"python ~/{layout.DOCTOR}")
    return _step("doctor", "Check your Mac", text + lines)


def get_conda(catalog: Catalog) -> str:
    options = [
        _option("client", "conda", f"I have conda {FIRST_SOUND} or later", checked=True),
        _option("client", "miniforge", "Install conda from the internet"),
    ]
    miniforge = _lines(
        f"curl -fLO {MINIFORGE_URL}",
        f"bash {MINIFORGE_INSTALLER} -b -p ~/miniforge3",
        "~/miniforge3/bin/conda init bash",
        'eval "$(~/miniforge3/bin/conda shell.bash hook)"',
        kind="miniforge",
    )
    blocks = [_when("client=miniforge", f"<p>This is the last Miniforge for High Sierra.</p>{miniforge}")]
    if catalog.micromamba:
        options.append(_option("client", "micromamba", "Install micromamba from this channel"))
        micromamba = _lines(
            "export MAMBA_ROOT_PREFIX=~/micromamba &amp;&amp; mkdir -p ~/micromamba",
            f"{_FETCH} {_ADDRESS}/{_words(catalog.micromamba)} |\n"
            "  tar -xjf - -C ~/micromamba bin/micromamba",
            "~/micromamba/bin/micromamba shell init -s bash -r ~/micromamba",
            'eval "$(~/micromamba/bin/micromamba shell hook -s bash)"',
            kind="micromamba",
        )
        text = "<p>micromamba does conda&rsquo;s job, and this needs no internet.</p>"
        blocks.append(_when("client=micromamba", text + micromamba, hidden=True))
    return f'<div class="options">{"".join(options)}</div>{"".join(blocks)}'


def install(choices: Sequence[Choice], unusable: Sequence[str]) -> str:
    options = "".join(
        _option("choice", number, _label(choice), checked=not number) for number, choice in enumerate(choices)
    )
    markup = (
        f'<p>Choose one whose CUDA is the toolkit on your Mac.</p><div class="choices">{options}</div>'
        if choices
        else "<p>Neither PyTorch nor TensorFlow can be installed from here yet.</p>"
    )
    markup += "".join(_when(f"choice={number}", _install(choice)) for number, choice in enumerate(choices))
    if unusable:
        links = ", ".join(link(path, PurePosixPath(path).name) for path in unusable)
        markup += f'<p class="or">The channel lacks the builds for {links}.</p>'
    return markup


def _label(choice: Choice) -> str:
    title = ", ".join(f"{BY_PACKAGE[build.name].title} {build.version}" for build in choice.builds)
    return (
        f"<b>{escape(title or choice.name)}</b> <span>{escape(', '.join(choice.stack.words()))}</span> "
        f"<code>{escape(choice.name)}</code> {tag('locked', 'good') if choice.lock else ''}"
    )


def _install(choice: Choice) -> str:
    name = _words(choice.name)
    by_name = _lines(f"{_CONDA} create -n {name} {_CHANNELS} {_words(*choice.specs)}", kind="by-name")
    if choice.lock:
        path, explicit = layout.lock_path(choice.lock), layout.explicit_path(choice.lock)
        markup = f"<p>{link(path, 'The lock')} installs the very files that were audited, all from here.</p>"
        remote = _lines(f"{_CONDA} env create -n {name} -f {_ADDRESS}/{path}", kind="by-lock")
        local = _lines(
            'cd <span class="folder"></span>', f"{_CONDA} create -n {name} --file {explicit}", kind="by-lock"
        )
        markup += _when("place=server", remote) + _when("place=folder", local, hidden=True)
    elif choice.file:
        markup = f"<p>{link(choice.file, 'The environment file')} takes the rest from conda-forge.</p>"
        source = f'<span class="source">https://HOST/macgpu</span>/{choice.file}'
        markup += _lines(f"{_CONDA} env create -n {name} -f {source}", kind="by-file")
    else:
        return by_name
    if choice.specs:
        markup += f'<p class="or">Or by name, with what conda-forge has today:</p>{by_name}'
    return markup


def try_the_gpu(catalog: Catalog, choices: Sequence[Choice]) -> str:
    has_doctor, blocks = layout.DOCTOR in catalog.extras, []
    for number, choice in enumerate(choices):
        programs = (_NAME_THE_GPU[build.name] for build in choice.builds if build.name in _NAME_THE_GPU)
        trials = [_words("python", "-c", program) for program in programs]
        if trials and has_doctor:
            trials = [f"python ~/{layout.DOCTOR} smoke"]
        blocks.append(_when(f"choice={number}", _lines(f"{_CONDA} activate {_words(choice.name)}", *trials)))
    text = (
        "<p>This trains a small network on the GPU. Pass or fail, send the <code>macgpu-smoke.json</code> "
        "that it writes to the channel&rsquo;s owner.</p>"
    )
    return _step("try", "Activate it, and see the GPU work", text * has_doctor + "".join(blocks)) * bool(
        blocks
    )


def add_a_kernel(choices: Sequence[Choice]) -> str:
    blocks = []
    for number, choice in enumerate(choices):
        commands = [] if choice.has_kernel else [f"{_CONDA} install --freeze-installed {_CHANNELS} ipykernel"]
        commands.append(f"python -m ipykernel install --user --name {_words(choice.name.replace('+', '-'))}")
        blocks.append(_when(f"choice={number}", _lines(*commands)))
    text = "<p>With the environment still active. Any Jupyter on this Mac then lists it.</p>"
    return _step("kernel", "Add it to Jupyter", text + "".join(blocks)) * bool(blocks)
