"""What a known cause is made of."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT, TOOLKITS_FOLDER
from macgpu_doctor.core.frameworks import GPU_FRAMEWORKS, Framework, install_specs  # noqa: F401
from macgpu_doctor.explain.best_stack import best_stack
from macgpu_doctor.stacks import Stack  # noqa: F401

if TYPE_CHECKING:
    from typing import Callable, Mapping, Sequence  # noqa: F401

Advice = NamedTuple("Advice", [("message", str), ("fix", str)])

RUN_DOCTOR = "Run `macgpu doctor`, which names the right versions for this Mac."
BUILD_AGAIN = "run `macgpu build` again, which compiles only what depends on that file."
INSTALL = "`python macgpu-doctor.pyz install ADDRESS`"
SHARED_LIB = SHARED_ROOT + "/lib"


class Seen(object):
    """What the log showed: the named groups of a cause's signature, and the clues."""

    def __init__(self, values, stacks):
        # type: (Mapping[str, str], Sequence[Stack]) -> None
        self._values = values
        self._stacks = stacks

    def __contains__(self, name):
        # type: (str) -> bool
        return name in self._values

    def __getitem__(self, name):
        # type: (str) -> str
        return self._values.get(name, "")

    @property
    def frameworks(self):
        # type: () -> list[Framework]
        """Those that the log is about, or else all."""
        return [framework for framework in GPU_FRAMEWORKS if framework.name in self] or list(GPU_FRAMEWORKS)

    def stack_with(self, *fields):
        # type: (*str) -> Stack
        return best_stack(self._stacks, self._values, *fields)

    @property
    def stack(self):
        # type: () -> Stack
        """The best stack that compiles the log's framework."""
        return self.stack_with(self.frameworks[0].name, "xcode_max")

    def format(self, template):
        # type: (str) -> str
        """Fill in {name} from the log, NVIDIA's folders, and {stack.cuda} and the like."""
        folders = {"cuda_root": SHARED_ROOT, "cuda_lib": SHARED_LIB, "toolkits": TOOLKITS_FOLDER}
        return template.format(stack=self.stack, **dict(self._values, **folders))


class Cause(object):
    """One kind of failure.

    code, subject, severity: as in its finding.
    signatures: the ways in which logs word it, most telling first. signatures.py has the rules.
    advise: makes the message and the fix from what was seen.
    source: a public report of it, or where its wording comes from.
    hints: looser signatures. One counts only in a log about a framework or CUDA that nothing else explains.
    needs, unless: clues that must all be present, and clues of which none may be.
    hides: the codes of the causes that follow from this one.
    last_resort: logs that fail for other reasons hold it too, so it counts only if nothing else went wrong.
    fallback: its advice is general, so it counts only if no other cause explains the log.
    """

    def __init__(
        self,
        code,  # type: str
        subject,  # type: str
        signatures,  # type: Sequence[str]
        advise,  # type: Callable[[Seen], Advice]
        source,  # type: str
        severity="error",  # type: str
        hints=(),  # type: Sequence[str]
        needs=(),  # type: Sequence[str]
        unless=(),  # type: Sequence[str]
        hides=(),  # type: Sequence[str]
        last_resort=False,  # type: bool
        fallback=False,  # type: bool
    ):
        # type: (...) -> None
        self.code = code
        self.subject = subject
        self.signatures = signatures
        self.advise = advise
        self.source = source
        self.severity = severity
        self.hints = hints
        self.needs = needs
        self.unless = unless
        self.hides = hides
        self.last_resort = last_resort
        self.fallback = fallback


def says(message, fix):
    # type: (str, str) -> Callable[[Seen], Advice]
    """Advice that depends on nothing but the values that it quotes."""
    return lambda seen: Advice(seen.format(message), seen.format(fix))


def either(symptom, *causes):
    # type: (str, *Advice) -> Advice
    """For a symptom that the log cannot pin on one cause. There are two or three, the likeliest first."""
    numbered = list(enumerate(causes, 1))
    return Advice(
        "{} {} causes fit, and the likeliest comes first:".format(
            symptom, {2: "Two", 3: "Three"}[len(causes)]
        )
        + "".join("\n{}. {}".format(number, cause.message) for number, cause in numbered),
        "\n".join("{}. {}".format(number, cause.fix) for number, cause in numbered),
    )


def our_lines(seen, command, frameworks):
    # type: (Seen, str, Sequence[Framework]) -> str
    """`command` with the specs of our build of each framework, from the stack that suits the log."""
    chosen = [(framework, seen.stack_with(framework.name)) for framework in frameworks]
    return " or ".join(
        "`{} {}`".format(command, install_specs(framework, getattr(stack, framework.name), stack.cuda))
        for framework, stack in chosen
    )


def install_ours(seen):
    # type: (Seen) -> str
    return "run {}, or, once conda is connected to the channel, {}".format(
        INSTALL, our_lines(seen, "conda install -c macgpu", seen.frameworks)
    )


def create_ours(seen):
    # type: (Seen) -> str
    return our_lines(seen, "conda create -n NAME -c macgpu -c conda-forge", seen.frameworks)


def build_ours(seen, framework):
    # type: (Seen, Framework) -> str
    stack = seen.stack_with(framework.name, "xcode_max")
    return "`macgpu build --stack {}` makes {} {} with CUDA {} and cuDNN {}".format(
        stack.name, framework.title, getattr(stack, framework.name), stack.cuda_min or stack.cuda, stack.cudnn
    )


def source_edit(seen, edit, otherwise=""):
    # type: (Seen, str, str) -> str
    """The fix for a fault in a framework's source. A build by hand may have another way out."""
    if "our_recipe" not in seen:
        return (otherwise + " " + edit).strip()
    return "{} Add that edit to the recipe's source_edits.ini, or correct its entry there, and {}".format(
        edit, BUILD_AGAIN
    )


def says_edit(message, edit):
    # type: (str, str) -> Callable[[Seen], Advice]
    return lambda seen: Advice(message, source_edit(seen, edit))
