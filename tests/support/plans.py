"""Plans of `macgpu build`, and channels that look as if it had run. Nothing here runs conda-build."""

import json

from click.testing import CliRunner

from macgpu.building.choose import choose
from macgpu.building.fingerprint import INPUTS_FILE
from macgpu.building.machine import BuildMachine
from macgpu.building.plan import make_plan
from macgpu.building.request import Request
from macgpu.channel import open_channel, publish
from macgpu.cli import cli
from macgpu_doctor.core.frameworks import BY_PACKAGE
from support.machos import gpu_library
from support.packages import make_package

PREPARED = BuildMachine("10.13.6", frozenset({"10.0.130"}), frozenset({("/usr/local/cuda", "7.4.2")}))


def run(*arguments, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def dry_run(*arguments, status=0):
    document = json.loads(run("build", "--dry-run", "--json", *arguments, status=status).stdout)
    return {step["package"]: step for step in document["steps"]}


def states(*arguments, status=0):
    return {stem: step["state"] for stem, step in dry_run(*arguments, status=status).items()}


def plan(project, here=None, **options):
    request, here = Request(project, project.root / "channel", **options), here or BuildMachine()
    published = open_channel(request.channel).entries()
    outcomes = make_plan(choose(request, published, here.platform, print), request, published, here).outcomes
    return {step.stem: outcome for step, outcome in outcomes.items()}


def pretend_published(project, *stems, fingerprint=None, files=None, **options):
    """Publish empty packages with the names, pins and fingerprints that the recipes now give."""
    planned = plan(project, **options)
    packages = [
        make_package(
            project.root / "made",
            *step.stem.rsplit("-", 2),
            files={"lib/libgpu.dylib": gpu_library()} if step.recipe.package in BY_PACKAGE else files,
            extra={"macgpu_fingerprint": fingerprint or str(step.fingerprint)},
            info={} if fingerprint else {f"recipe/{INPUTS_FILE}": step.inputs.encode()},
            depends=[spec for spec in step.inputs.depends if "-mac" not in spec],
            constrains=step.inputs.constrains,
        )
        for step in (planned[stem].step for stem in stems)
    ]
    publish(open_channel(project.root / "channel", create=True), packages)
