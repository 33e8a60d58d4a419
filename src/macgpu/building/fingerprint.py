"""What a package was made from, and what has changed since.

A package stores `v2-OWN-SHARED[-SOURCE][+NVIDIA]`. OWN is a digest of the recipe's own files and of the
stack's values that they use, and SOURCE is one of its source folders on this machine: a change to either
needs a new build number. SHARED is a digest of the shared files: a change to it is the maintainer's to judge.
NVIDIA identifies the copy of the toolkit or of cuDNN that a full build was made from.

macgpu 0.1 recorded no SOURCE. Its first form was one digest, which cannot tell OWN from SHARED.
"""

import functools
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from macgpu.building.recipe_files import RecipeFiles
from macgpu.building.recipes import Recipe
from macgpu.building.stacks import Stack
from macgpu.building.yaml_files import clean_bytes, selector_tests

# Beside the recipe, so that conda-build puts it in the package's info/recipe.
INPUTS_FILE = "macgpu-inputs.json"

_FORM = "v2"
# These decide only which machine may build, and leave no trace in a package.
_MACHINE_KEYS = {"xcode_min", "xcode_max"}
_MEANS_PYTHON = re.compile(r"py\d*|py[23]k|CONDA_PY|PY_VER|PYTHON|SP_DIR|STDLIB_DIR")
_COMMENT_LINE = re.compile(r"(?m)^\s*#.*")
_JINJA = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_QUOTED = re.compile(r"""".*?"|'.*?'""")
_VARIABLE = re.compile(r"""(?:\$\{?|(?:environ|environ\.get|getenv)[(\[]["'])(\w+)""")
_RUN_PINS = re.compile(r"(?m)^( +)(?:run|run_constrained):.*\n(?:(?:\1(?: +|-).*| *#.*)?\n)*")


@dataclass(frozen=True)
class Fingerprint:
    """`shared` is None in the first form, where `own` covers everything."""

    own: str
    shared: str | None
    nvidia: str = ""
    source: str = ""

    @classmethod
    def parse(cls, text: str) -> "Fingerprint":
        digests, _, nvidia = text.partition("+")
        if match := re.fullmatch(rf"{_FORM}-(\w+)-(\w+)(?:-(\w+))?", digests):
            return cls(match[1], match[2], nvidia, match[3] or "")
        return cls(digests, None, nvidia)

    def __str__(self) -> str:
        digests = "-".join(filter(None, (_FORM, self.own, self.shared, self.source)))
        return digests + (f"+{self.nvidia}" if self.nvidia else "")

    def is_same_recipe(self, stored: str) -> bool:
        """Whether a package with the fingerprint `stored` will do in place of one with this."""
        other = Fingerprint.parse(stored)
        return other.shared is None or (other.own == self.own and not self.has_other_source(other))

    def has_other_source(self, other: "Fingerprint") -> bool:
        return bool(self.source and other.source) and self.source != other.source


@dataclass(frozen=True)
class Inputs:
    """The parts of OWN. `unpinned` is the digest of meta.yaml without its run pins, which are as rendered."""

    files: Mapping[str, str]
    values: Mapping[str, str]
    unpinned: str
    depends: list[str]
    constrains: list[str]

    @property
    def digest(self) -> str:
        return _digest(json.dumps([self.files, self.values], sort_keys=True).encode())

    def encode(self) -> bytes:
        return json.dumps(asdict(self), indent=1, sort_keys=True).encode()

    @classmethod
    def decode(cls, content: bytes) -> "Inputs | None":
        try:
            return cls(**json.loads(content))
        except (TypeError, ValueError):
            return None

    def changed_files(self, before: "Inputs") -> list[str]:
        return _differing(self.files, before.files)

    def changed_keys(self, before: "Inputs") -> list[str]:
        return [
            key for key in _differing(self.values, before.values) if key in self.values.keys() & before.values
        ]

    def differs_only_in_pins(self, before: "Inputs") -> bool:
        same_otherwise = self.unpinned == before.unpinned and not self.changed_keys(before)
        return same_otherwise and self.changed_files(before) == ["meta.yaml"]


def _differing(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*one, *other} if one.get(name) != other.get(name))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def file_digests(files: Mapping[str, bytes]) -> dict[str, str]:
    """Line endings and a byte order mark do not count, as git may change them in a checkout."""
    return {name: _digest(clean_bytes(content)) for name, content in files.items()}


@functools.cache
def _digests(files: RecipeFiles) -> tuple[dict[str, str], str]:
    shared = json.dumps(file_digests(files.shared), sort_keys=True)
    return file_digests(files.own), _digest(shared.encode())[:16]


@functools.cache
def _names_read(files: RecipeFiles) -> set[str]:
    """The names in meta.yaml's templates and selectors, and the variables that the scripts read.

    `skip` does not count: it decides whether there is a package, and not what is in it.
    """
    texts = {
        name: _COMMENT_LINE.sub("", content.decode(errors="replace"))
        for name, content in files.own.items()
        if name == "meta.yaml" or ("/" not in name and name.endswith((".sh", ".py")))
    }
    meta = texts.get("meta.yaml", "")
    code = _JINJA.findall(meta) + [
        test for text, test in selector_tests(meta) if not text.startswith("skip:")
    ]
    names = set(re.findall(r"\w+", _QUOTED.sub("", "\n".join(code))))
    names.update(_VARIABLE.findall("\n".join(texts.values())))
    return names | {"python" for name in names if _MEANS_PYTHON.fullmatch(name)}


def _used_values(recipe: Recipe, files: RecipeFiles, stack: Stack) -> dict[str, str]:
    # conda-build pins a bare requirement to the key of its name.
    bare = {spec.replace("-", "_") for key in ("build", "host") for spec in recipe.items("requirements", key)}
    used = {"target_platform", *_names_read(files), *bare} - _MACHINE_KEYS
    if recipe.is_noarch:
        used -= {"python", "target_platform"}
    return {key: value for key, value in stack.values.items() if key in used}


def inputs_of(recipe: Recipe, files: RecipeFiles, stack: Stack) -> Inputs:
    unpinned = _RUN_PINS.sub("", files.own["meta.yaml"].decode(errors="replace"))
    return Inputs(
        files=_digests(files)[0],
        values=_used_values(recipe, files, stack),
        unpinned=_digest(unpinned.encode()),
        depends=recipe.items("requirements", "run"),
        constrains=recipe.items("requirements", "run_constrained"),
    )


def shared_digest(files: RecipeFiles) -> str:
    return _digests(files)[1]
