"""Fetch the commit that a recipe's git_source.ini names, and those of its submodules that the build reads.

    [repository]
    url, commit     where the source is
    only            the submodules to fetch; without it, all of them
    skip            the submodules to leave out
    placeholders    empty files to make, where the build wants a file of a submodule that it does not read

Any other section is a submodule's path, with the `url` and `commit` that replace upstream's. Nested
submodules are never fetched. Each commit is kept as FOLDER/git/COMMIT.git, a bare repository with no history.

Run as a program, it keeps a recipe's commits in a folder, and prints JSON for `macgpu sources`.
"""

import argparse
import configparser
import contextlib
import fcntl
import glob
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence
from urllib.parse import urljoin

from compiled_build import step
from entry_point import run
from folder_settings import KEEP_SOURCES, kept_sources, work_folder
from macgpu_error import MacgpuError

FILE_NAME = "git_source.ini"
_REF = "refs/heads/pinned"
_SETTINGS = ["core.autocrlf=false", "fetch.unpackLimit=1", "http.lowSpeedLimit=1", "http.lowSpeedTime=60"]
_ANSWER_SECONDS = 20
_MOVED = (
    "Check the network. If the repository has moved, give git its new address: "
    "git config --global url.NEW_ADDRESS.insteadOf {}"
)


class Commit(NamedTuple):
    path: str  # in the tree
    url: str
    hash: str


class GitSource(NamedTuple):
    top: Commit
    only: List[str]
    skip: List[str]
    placeholders: List[str]
    replaced: List[Commit]

    def identity(self) -> List[Any]:
        """The commits. A submodule that is wanted later is added to the same tree."""
        return [self.top.hash, [[commit.path, commit.hash] for commit in self.replaced]]

    def wants(self, submodule: str) -> bool:
        return submodule in (self.only or [submodule]) and submodule not in self.skip


def read_git_source(recipe: str) -> GitSource:
    path = os.path.join(recipe, FILE_NAME)
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#")
    try:
        with open(path, encoding="utf-8-sig") as file:
            parser.read_file(file)
        commits = {
            name: Commit(name, parser[name]["url"], parser[name]["commit"].lower())
            for name in parser.sections()
        }
        lists = (parser["repository"].get(key, "").split() for key in ("only", "skip", "placeholders"))
        for key in set(parser["repository"]) - {"url", "commit", "only", "skip", "placeholders"}:
            raise ValueError(key + " is not one of its keys")
        for commit in commits.values():
            if not re.fullmatch("[0-9a-f]{40}", commit.hash):
                raise ValueError(commit.hash + " is not a whole commit hash")
        top = commits.pop("repository")._replace(path="")
        return GitSource(top, next(lists), next(lists), next(lists), list(commits.values()))
    except (configparser.Error, KeyError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise MacgpuError(
            f"{path} cannot be read: {cause}", "See scripts/helpers/git_source.py for the keys."
        ) from None


def _complaint(said: str) -> str:
    lines = said.strip().splitlines() or ["git failed"]
    return next((line for line in lines if line.startswith("fatal")), lines[-1])


def _git(repository: str, *arguments: str, **variables: str) -> str:
    """What it prints. Raises MacgpuError with its last complaint."""
    # GitHub asks for a password when a repository is gone.
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", "GIT_DIR": repository}
    environment.update(variables)
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    result = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    if result.returncode:
        raise MacgpuError(_complaint(result.stderr.decode("ascii", "ignore")))
    return os.fsdecode(result.stdout)


def _repository(folder: str, commit: Commit) -> str:
    return os.path.join(folder, "git", commit.hash + ".git")


def _is_whole(repository: str, commit: Commit) -> bool:
    try:
        _git(repository, "fsck", "--no-dangling", "--no-progress", "--connectivity-only")
        return _git(repository, "rev-parse", "--verify", _REF).strip() == commit.hash
    except MacgpuError:
        return False


def _fetch(repository: str, url: str, commit: Commit) -> None:
    try:
        _git(repository, "fetch", "--quiet", "--depth=1", "--", url, f"{commit.hash}:{_REF}")
    except MacgpuError as error:
        if not re.search("unadvertised|does not support shallow|no such remote ref", error.message):
            raise
        # This server gives only branches and tags, with their history.
        _git(repository, "fetch", "--quiet", "--tags", "--", url, "+refs/heads/*:refs/remotes/all/*")
        _git(repository, "update-ref", _REF, commit.hash)


def _failure(commit: Commit, reason: str) -> MacgpuError:
    what = f"the submodule {commit.path} from {commit.url}" if commit.path else commit.url
    return MacgpuError(f"Fetching {what} failed: {reason}", _MOVED.format(commit.url))


def keep(commit: Commit, folder: str, clone: str = "") -> str:
    """Return the commit's repository in `folder`. If need be, fetch it from `clone` or its address."""
    repository = _repository(folder, commit)
    if _is_whole(repository, commit):
        return repository
    os.makedirs(os.path.dirname(repository), exist_ok=True)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(repository), prefix=".partial-") as scratch:
        partial = os.path.join(scratch, "new.git")
        _git(partial, "init", "--quiet", "--bare", "--template=")
        try:
            _fetch(partial, clone or commit.url, commit)
        except MacgpuError as error:
            raise _failure(commit, error.message) from None
        with open(os.path.join(folder, "git", "lock"), "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Two recipes may want one commit at once.
            if not (os.path.exists(repository) and _is_whole(repository, commit)):
                shutil.rmtree(repository, ignore_errors=True)
                os.rename(partial, repository)
    return repository


def submodules(source: GitSource, repository: str) -> Iterator[Commit]:
    """Those to fetch, as the kept `repository` of the top commit names them."""
    listing = re.findall(r"(?m)^160000 commit (\w+)\t(.+)$", _git(repository, "ls-tree", "-r", _REF))
    for path in sorted(set(source.only) - {path for _, path in listing}):
        raise MacgpuError(f"{source.top.url} has no submodule {path}.", f"Correct `only` in {FILE_NAME}.")
    text = _git(repository, "config", "--blob", _REF + ":.gitmodules", "--list") if listing else ""
    settings = dict(re.findall(r"(?m)^submodule\.(.+?\.(?:path|url))=(.*)$", text))
    urls = {
        path: settings.get(key[:-4] + "url", "") for key, path in settings.items() if key.endswith("path")
    }
    replaced = {commit.path: commit for commit in source.replaced}
    for commit_hash, path in listing:
        if source.wants(path):
            url = urls.get(path, "")
            url = urljoin(source.top.url + "/", url) if url.startswith(".") else url
            yield replaced.get(path, Commit(path, url, commit_hash))


def _check_out(repository: str, folder: str, paths: Optional[Sequence[str]] = None) -> None:
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        places = {"GIT_INDEX_FILE": os.path.join(scratch, "index"), "GIT_WORK_TREE": folder}
        _git(repository, "read-tree", _REF, **places)
        chosen = (
            ["--all"]
            if paths is None
            else ["--", *_git(repository, "ls-files", "--", *paths, **places).splitlines()]
        )
        _git(repository, "checkout-index", "--force", *chosen, **places)


def _repository_for_build(commit: Commit) -> str:
    """With MACGPU_SOURCES, a commit comes from there alone."""
    step(f"Fetching {commit.path or commit.url} at {commit.hash}")
    sources = kept_sources()
    if not sources:
        return keep(commit, os.path.join(work_folder(), "sources"))
    repository = _repository(sources, commit)
    if not _is_whole(repository, commit):
        raise MacgpuError(f"{sources} does not have {commit.hash} of {commit.url}.", KEEP_SOURCES)
    return repository


def fetch_tree(source: GitSource, tree: str) -> None:
    """Make `tree` anew."""
    shutil.rmtree(tree, ignore_errors=True)
    top = _repository_for_build(source.top)
    _check_out(top, tree)
    for commit in submodules(source, top):
        _check_out(_repository_for_build(commit), os.path.join(tree, commit.path))


def missing_submodules(source: GitSource, tree: str) -> List[str]:
    """The paths of the wanted submodules that hold nothing in `tree` but empty placeholders."""
    listed = Path(tree, ".gitmodules")
    paths = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", listed.read_text("latin-1")) if listed.exists() else []
    return [
        path
        for path in source.only or [path for path in paths if Path(tree, path).is_dir()]
        if source.wants(path)
        and not any(file.is_file() and file.stat().st_size for file in Path(tree, path).rglob("*"))
    ]


def add_submodules(source: GitSource, tree: str, paths: Sequence[str]) -> None:
    """Each arrives by one rename, so that an interrupted checkout is never taken for a whole one."""
    partial = tree + ".submodule"
    for commit in submodules(source, _repository_for_build(source.top)):
        if commit.path in paths:
            shutil.rmtree(partial, ignore_errors=True)
            _check_out(_repository_for_build(commit), partial)
            shutil.rmtree(os.path.join(tree, commit.path), ignore_errors=True)
            os.renames(partial, os.path.join(tree, commit.path))


def make_placeholders(source: GitSource, tree: str) -> None:
    for path in (os.path.join(tree, name) for name in source.placeholders):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        open(path, "a").close()


def _redirect(commit: Commit) -> str:
    """Where the server sends git instead, if anywhere. git alone waits minutes for one that is silent."""
    command = ["git", "ls-remote", "--tags", "--", commit.url]
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_DIR": os.devnull, "LC_ALL": "C"}
    nothing = subprocess.DEVNULL
    with subprocess.Popen(
        command,
        env=environment,
        stdin=nothing,
        stdout=nothing,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as git:
        try:
            said = git.communicate(timeout=_ANSWER_SECONDS)[1].decode("ascii", "ignore")
        except subprocess.TimeoutExpired:
            raise _failure(commit, f"there was no answer in {_ANSWER_SECONDS} s.") from None
        finally:
            if git.returncode is None:
                os.killpg(git.pid, signal.SIGKILL)
    if git.returncode:
        raise _failure(commit, _complaint(said))
    return "".join(re.findall(r"redirecting to (\S+)", said)[-1:])


def _obtain(commit: Commit, folder: str, offline: bool) -> Dict[str, str]:
    """Keep the commit, and say how it was had. A clone that the user has put in `folder` comes first."""
    if _is_whole(_repository(folder, commit), commit):
        return {"state": "kept"}
    if offline:
        return {"state": "missing"}
    for clone in glob.glob(glob.escape(folder) + "/*/.git") + glob.glob(glob.escape(folder) + "/*.git"):
        with contextlib.suppress(MacgpuError):
            _git(clone, "cat-file", "-e", commit.hash)
            keep(commit, folder, clone)
            return {"state": "found"}
    moved = _redirect(commit)
    keep(commit, folder)
    return {"state": "fetched", "moved": moved}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("folder")
    parser.add_argument("tree", help="where to put FILES")
    parser.add_argument("files", nargs="*", metavar="FILES", help="paths in the tree")
    parser.add_argument("--offline", action="store_true", help="fetch nothing")
    arguments = parser.parse_args()
    source = read_git_source(arguments.recipe)
    results: List[Dict[str, str]] = []
    commits = [source.top]
    for commit in commits:
        result = {**commit._asdict(), "kept": _repository("", commit), "state": "missing"}
        results.append(result)
        repository, inside = _repository(arguments.folder, commit), os.path.join(commit.path, "")
        files = [name[len(inside) :] for name in arguments.files if name.startswith(inside)]
        try:
            result.update(_obtain(commit, arguments.folder, arguments.offline))
            if result["state"] != "missing" and files:
                _check_out(repository, os.path.join(arguments.tree, commit.path), files)
            if result["state"] != "missing" and commit is source.top:
                commits += submodules(source, repository)
        except MacgpuError as error:
            result.update(error=error.message, fix=error.fix)
        if commit is source.top and len(commits) == 1:
            commits += source.replaced  # These need no list from the top commit.
    print(json.dumps(results))


if __name__ == "__main__":
    run(main)
