"""The environments that a channel can give, best first, and how each fits a Mac."""

from __future__ import absolute_import, unicode_literals

import hashlib
import re

from macgpu_doctor.checks.environment import check_environment
from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core import gpu_coverage
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.findings import has_errors
from macgpu_doctor.core.frameworks import BY_PACKAGE, FRAMEWORKS, GPU_FRAMEWORKS, TOOLKIT_PACKAGE
from macgpu_doctor.core.versions import major_minor, version_key
from macgpu_doctor.core.wording import listing
from macgpu_doctor.install import environment_file

if TYPE_CHECKING:
    from typing import Any, Iterator, Sequence  # noqa: F401

    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts  # noqa: F401
    from macgpu_doctor.install.catalog import Catalog, Package  # noqa: F401
    from macgpu_doctor.install.curl import Source  # noqa: F401

# What an environment is installed from, with the best first.
LOCK, FILE, BUILD = KINDS = ("lock", "environment file", "build")

_FOLDER_NAME = re.compile(r"(?!(?:base|root)\Z)\w[\w.+-]{0,99}\Z", re.UNICODE)
_FERMI = 20

_Fields = NamedTuple(
    "_Fields",
    [
        ("name", str),
        ("kind", str),
        ("folder_name", str),  # What conda calls the environment.
        ("packages", "list[Package]"),  # All of a lock, or else the likely builds of the channel's own.
        ("revision", int),
        ("file", bytes),  # The environment file, if there is no lock.
        ("fault", str),  # Why no Mac can install it.
        ("findings", "list[Finding]"),
    ],
)


class Offer(_Fields):
    __slots__ = ()

    @property
    def fits(self):
        # type: () -> bool
        return not self.fault and not has_errors(self.findings)

    @property
    def frameworks(self):
        # type: () -> list[Package]
        return [each for framework in FRAMEWORKS for each in self.packages if each.name == framework.package]

    @property
    def title(self):
        # type: () -> str
        """Such as "PyTorch 1.0.1, torchvision 0.2.2, CUDA 10.0"."""
        words = ["{} {}".format(BY_PACKAGE[each.name].title, each.version) for each in self.frameworks]
        words += [
            "CUDA " + major_minor(each.version) for each in self.packages if each.name == TOOLKIT_PACKAGE
        ]
        return ", ".join(words) or "no GPU framework"

    @property
    def gpus(self):
        # type: () -> set[int]
        """The architectures that all of its device code runs on."""
        found = set(gpu_coverage.CARDS) - {_FERMI}
        for levels in (gpu_coverage.coverage_levels(each.gpus) for each in self.packages if each.gpus):
            found -= {gpu for gpu in levels if not levels[gpu]}
        return found

    @property
    def left_out(self):
        # type: () -> str
        """The cards that High Sierra can drive, and that it does not run on."""
        return gpu_coverage.name_cards(set(gpu_coverage.CARDS) - {_FERMI} - self.gpus)


def _folder_name(*names):
    # type: (str) -> str
    return next(name for name in names + (names[-1] + "-gpu", "gpu") if _FOLDER_NAME.match(name))


def _lacks(lacking):
    # type: (Sequence[str]) -> str
    return "The channel has no build of {}.".format(listing(lacking)) if lacking else ""


def _locks(catalog):
    # type: (Catalog) -> Iterator[Offer]
    for name, lock in catalog.locks.items():
        gone = [
            "{0.filename} has been {0.withdrawal}".format(each) for each in lock.packages if each.withdrawal
        ]
        fault = "The lock is out of date: {}.".format(gone[0]) if gone else ""
        yield Offer(
            name, LOCK, _folder_name(lock.environment, name), lock.packages, lock.revision, b"", fault, []
        )


def _files(catalog, source):
    # type: (Catalog, Source) -> Iterator[Offer]
    for name in sorted(set(catalog.files) - set(catalog.locks)):
        path = "environments/{}.yml".format(name)
        outcome, data = source.get(path)
        if outcome.code or hashlib.sha256(data).hexdigest() != catalog.files[name]:
            yield Offer(name, FILE, _folder_name(name), [], 0, b"", path + " is missing or damaged.", [])
            continue
        builds, lacking = environment_file.likely_builds(catalog.builds, environment_file.pins_in(data))
        folder_name = _folder_name(environment_file.name_in(data), name)
        yield Offer(name, FILE, folder_name, builds, 0, data, _lacks(lacking), [])


def _builds(catalog):
    # type: (Catalog) -> Iterator[Offer]
    for framework in GPU_FRAMEWORKS:
        builds = [each for each in catalog.builds if each.name == framework.package and not each.withdrawal]
        for version, cuda in sorted({(each.version, each.cuda) for each in builds}):
            pins = {framework.package: version}
            pins.update({TOOLKIT_PACKAGE: cuda} if cuda else {})
            name = _folder_name(
                "{}-{}{}".format(framework.name, version.replace("!", "_"), cuda and "-cuda" + cuda)
            )
            file = environment_file.written(["{}={}".format(*pin) for pin in sorted(pins.items())])
            packages, lacking = environment_file.likely_builds(catalog.builds, pins)
            yield Offer(name, BUILD, name, packages, 0, file, _lacks(lacking), [])


def _rank(offer):
    # type: (Offer) -> tuple[Any, ...]
    """Among builds that are equally wide, the order is a solver's: the default toolkit, then the newest."""
    first = [
        (each.name, bool(each.record.get("track_features")), [-n for n in version_key(each.version)] + [1])
        for each in offer.frameworks[:1]
    ]
    doubts = sum(finding.severity == "warning" for finding in offer.findings)
    return not offer.fits, not first, KINDS.index(offer.kind), -len(offer.gpus), doubts, first, offer.name


def judge(facts, packages):
    # type: (Facts, Sequence[Package]) -> list[Finding]
    return check_environment(facts, [dict(each.record, gpus=each.gpus) for each in packages])


def find_offers(catalog, source, facts):
    # type: (Catalog, Source, Facts | None) -> list[Offer]
    """Each lock, each environment file that has none, and each framework's build that neither gives."""
    offers = list(_locks(catalog)) + list(_files(catalog, source))
    names = {offer.name for offer in offers}
    given = {
        (each.name, each.version, each.cuda)
        for offer in offers
        if not offer.fault
        for each in offer.frameworks
    }
    for offer in _builds(catalog):
        if offer.name not in names and not any(
            (b.name, b.version, b.cuda) in given for b in offer.frameworks
        ):
            offers.append(offer)
    if facts:
        offers = [
            each if each.fault else each._replace(findings=judge(facts, each.packages)) for each in offers
        ]
    return sorted(offers, key=_rank)


def named(offers, name):
    # type: (Sequence[Offer], str) -> Offer
    """`name` may also be a file's name from the channel's page, or the name of the environment itself."""
    stem = re.sub(r"(?:\.lock)?\.yml\Z|\.explicit\.txt\Z", "", name.rpartition("/")[2]).lower()
    found = [offer for offer in offers if offer.name == name]
    found += [offer for offer in offers if offer.name.lower() == stem]
    found += [offer for offer in offers if offer.folder_name.lower() == stem]
    if not found:
        raise MacgpuError(
            "The channel has no environment called {}.".format(name),
            "Choose {}, or leave the name out.".format(listing((offer.name for offer in offers), "or")),
        )
    return found[0]
