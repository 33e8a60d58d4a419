"""How `macgpu import-wheel` says a wheel's requirements in conda's terms."""

from macgpu.importing import requirements
from macgpu.importing.frameworks import KINDS
from scripts.reference import table


def files() -> dict[str, str]:
    renamed = {**requirements.CONDA_NAMES, **requirements.NIGHTLIES}
    names = [(f"`{pypi}`", f"`{conda}`") for pypi, conda in renamed.items()]
    names += [(f"`{name}`", "Left to pip, with a note") for name in requirements.LEFT_TO_PIP]
    links = [
        (f"`{name}`", f"`{f'{package} {bound}'.strip()}`")
        for name, package, bound in requirements.LIBRARY_PACKAGES
    ]
    bounds = [
        (f"{kind.framework.title} before {ceiling.until}", f"`{ceiling.package} {ceiling.bound}`")
        for kind in KINDS
        for ceiling in kind.ceilings
    ]
    bounds += [
        ("Python 3.6, with absl-py", f"`{name} {bound}`")
        for name, bound in requirements.PYTHON_36_BOUNDS.items()
    ]
    sections = [
        "# The dependencies of an imported wheel\n",
        "Environment markers are evaluated for High Sierra and the wheel's Python, and extras are left out. "
        "NumPy is always added. A dependency keeps its name, except for the following.\n",
        table(("In the wheel", "In the package"), names),
        "If the wheel links one of these libraries by `@rpath` and does not hold it, the package is added.\n",
        table(("Library", "Package"), links),
        "Some later releases of dependencies break old frameworks, so macgpu adds these bounds.\n",
        table(("Wheel", "Bound"), bounds),
    ]
    return {"docs/reference/wheel-dependencies.md": "\n".join(sections)}
