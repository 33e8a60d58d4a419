import json

import pytest

from support.cli import macgpu
from support.projects import add_recipe, edit, offline, small_project
from support.upstream import serve_upstream, sha256, tarball
from support.wheels import make_wheel

EDIT = """[{name}]
file = {file}
find = (?:{find})
replace = {replace}
count = {count}
needed = {needed}
why = A test.
"""


class Checkout:
    """A project whose recipes take their sources from `upstream`."""

    def __init__(self, folder, upstream):
        self.project, self.upstream = small_project(folder / "project"), upstream
        for variant in self.project.variants.iterdir():
            variant.unlink()
        for version in ('"1.0.1"', '"0.2.2"', '"1.12.0"'):
            edit(self.project.base_config, version, "none")
        self.kept = folder / "Ana's #1 sources"
        self.env = {**offline(folder, {"conda-build": "26.1.0", "six": "1.16"}), **upstream.environ}

    def recipe(self, name, script="true", *, top="", build="", extra="", **options):
        folder = add_recipe(self.project, name, script, **options)
        edit(folder / "meta.yaml", "build:\n", f"{top}build:\n{build}")
        edit(folder / "meta.yaml", "extra:\n", f"extra:\n{extra}")
        return folder

    def archive_recipe(self, name, files, script="true", **options):
        url, digest = self.upstream.add_file(f"{name}.tar.gz", tarball(files))
        return self.recipe(name, script, top=f"source:\n  url: {url}\n  sha256: {digest}\n", **options)

    def git_recipe(self, name, files, submodules=(), script="true", **options):
        url, commit = self.upstream.add_repository(f"{name}.git", files, submodules)
        folder = self.recipe(name, script, build="  script_env:\n    - MACGPU_SOURCES\n", **options)
        (folder / "git_source.ini").write_text(f"[repository]\nurl = {url}\ncommit = {commit}\n")
        return folder

    def wheel_recipe(self, name, script="true"):
        """Returns the wheel."""
        wheel = make_wheel(self.upstream.folder / "simple" / name, name, "1.0", {})
        values = f"WHEEL_NAME={name}", "WHEEL_VERSION=1.0", f"WHEEL_SHA256={sha256(wheel.read_bytes())}"
        lines = "".join(f"    - {value}\n" for value in (*values, "MACGPU_SOURCES"))
        self.recipe(name, script, build=f"  script_env:\n{lines}")
        return wheel

    def add_edit(self, recipe, name, file, find, replace="new", needed="yes", count=1):
        with (recipe / "source_edits.ini").open("a") as edits:
            edits.write(
                EDIT.format(name=name, file=file, find=find, replace=replace, needed=needed, count=count)
            )

    def macgpu(self, *arguments, status=0, **variables):
        return macgpu(*arguments, status=status, cwd=self.project.root, env={**self.env, **variables})

    def sources(self, *arguments, **options):
        """({name of each source: its state}, {subject: its finding}, the whole report)"""
        report = json.loads(self.macgpu("sources", "--json", "--to", self.kept, *arguments, **options).stdout)
        states = {f"{source['recipe']}: {source['name']}": source["state"] for source in report["sources"]}
        return states, {finding["subject"]: finding for finding in report["findings"]}, report


@pytest.fixture
def upstream(tmp_path):
    with serve_upstream(tmp_path / "upstream") as server:
        yield server


@pytest.fixture
def checkout(tmp_path, upstream):
    return Checkout(tmp_path, upstream)
