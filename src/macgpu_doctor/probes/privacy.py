"""Keep the names of people, projects and hosts out of the facts, which end up in public bug reports."""

from __future__ import absolute_import, unicode_literals

import re

HIDDEN = "*"

# Only these parts of a path are kept: a list of what to hide could never be complete.
_COMMON = re.compile(
    r"""(?: | ~ | \. | usr | local | opt | bin | lib | lib64 | include | extras | nvvm | envs
    | Users | Volumes | Applications | Developer | Downloads | Desktop | Library | System | Frameworks
    | Cellar | Caskroom | NVIDIA | CUPTI | cuda | CUDA-[0-9.]+ | cudnn | cudnn\.h | libcudnn[0-9.]*dylib
    | \.?(?:ana|mini)?conda[23]? | miniforge3 | mambaforge | micromamba
    | \.?(?:conda|mamba)rc(?:\.d)? | \.config | \.mamba | etc | var
    | [Pp]ython | python[0-9.]+ | site-packages | Xcode[-_ 0-9.]*(?:beta)?\.app )\Z""",
    re.VERBOSE,
)


def public_path(path, home):
    # type: (str, str) -> str
    """/Users/ana/thesis/lib becomes ~/*/lib."""
    if home and (path + "/").startswith(home + "/"):
        path = "~" + path[len(home) :]
    path = re.sub(r"(?<=/Users/)[^/]+", HIDDEN, path)  # An account may be called python, or cuda.
    return "/".join(part if _COMMON.match(part) else HIDDEN for part in path.split("/"))


def public_url(url):
    # type: (str) -> str
    """The scheme, and the parts of the path that are the channel's name: no host, token or password."""
    match = re.match(r"(https?|file|s3|ftp)://", url)
    ending = re.search(r"(?:/macgpu){0,3}(?:/osx-64|/noarch)?\Z", url.rstrip("/"))
    return (match.group() if match else "") + HIDDEN + (ending.group() if ending else "")
