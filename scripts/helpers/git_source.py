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
import glob
import json
import os
import re
import shutil
import subprocess
import tempfile
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence
from urllib.parse import urljoin

from compiled_build import step
from folder_settings import KEEP_SOURCES, kept_sources, work_folder
from recipe_error import RecipeError, run

FILE_NAME = "git_source.ini"
_REF = "refs/heads/pinned"
_SETTINGS = ["core.autocrlf=false", "fetch.unpackLimit=1", "http.lowSpeedLimit=1", "http.lowSpeedTime=60"]
_MOVED = (
    "Check the network. If the repository has moved, tell git where it is now: "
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
        """What decides the files. The addresses do not."""
        return [self.top.hash, self.only, self.skip, [[commit.path, commit.hash] for commit in self.replaced]]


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
        raise RecipeError(f"{path} cannot be read: {cause}", "git_source.py describes its keys.") from None


def _git(repository: str, *arguments: str, **variables: str) -> str:
    """What it prints. Raises RecipeError with its last complaint."""
    # GitHub asks for a password when a repository is gone.
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_DIR": repository, **variables}
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    result = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    if result.returncode:
        said = result.stderr.decode("ascii", "ignore").strip().splitlines() or ["git failed"]
        raise RecipeError(next((line for line in said if line.startswith("fatal")), said[-1]))
    return os.fsdecode(result.stdout)


def _repository(folder: str, commit: Commit) -> str:
    return os.path.join(folder, "git", commit.hash + ".git")


def _is_whole(repository: str, commit: Commit) -> bool:
    try:
        _git(repository, "fsck", "--no-dangling", "--no-progress", "--connectivity-only")
        return _git(repository, "rev-parse", "--verify", _REF).strip() == commit.hash
    except RecipeError:
        return False


def _fetch(repository: str, url: str, commit: Commit) -> None:
    try:
        _git(repository, "fetch", "--quiet", "--depth=1", "--", url, f"{commit.hash}:{_REF}")
    except RecipeError as error:
        if not re.search("unadvertised|does not support shallow|no such remote ref", error.message):
            raise
        # This server gives only branches and tags, with their history.
        _git(repository, "fetch", "--quiet", "--tags", "--", url, "+refs/heads/*:refs/remotes/all/*")
        _git(repository, "update-ref", _REF, commit.hash)


def keep(commit: Commit, folder: str, clones: Sequence[str] = ()) -> str:
    """Return the commit's repository in `folder`, and fetch it first if need be. `clones` may have it."""
    repository = _repository(folder, commit)
    if _is_whole(repository, commit):
        return repository
    os.makedirs(os.path.dirname(repository), exist_ok=True)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(repository), prefix=".partial-") as scratch:
        partial = os.path.join(scratch, "new.git")
        _git(partial, "init", "--quiet", "--bare", "--template=")
        for url in (*clones, commit.url):
            try:
                _fetch(partial, url, commit)
                break
            except RecipeError as error:
                if url == commit.url:
                    what = f"the submodule {commit.path} from {url}" if commit.path else url
                    raise RecipeError(
                        f"Fetching {what} failed: {error.message}", _MOVED.format(url)
                    ) from None
        shutil.rmtree(repository, ignore_errors=True)
        os.rename(partial, repository)
    return repository


def submodules(source: GitSource, repository: str) -> Iterator[Commit]:
    """Those to fetch, as the kept `repository` of the top commit names them."""
    listing = re.findall(r"(?m)^160000 commit (\w+)\t(.+)$", _git(repository, "ls-tree", "-r", _REF))
    for path in sorted(set(source.only) - {path for _, path in listing}):
        raise RecipeError(f"{source.top.url} has no submodule {path}.", f"Correct `only` in {FILE_NAME}.")
    text = _git(repository, "config", "--blob", _REF + ":.gitmodules", "--list") if listing else ""
    settings = dict(re.findall(r"(?m)^submodule\.(.+?\.(?:path|url))=(.*)$", text))
    urls = {
        path: settings.get(key[:-4] + "url", "") for key, path in settings.items() if key.endswith("path")
    }
    replaced = {commit.path: commit for commit in source.replaced}
    for commit_hash, path in listing:
        if path in (source.only or [path]) and path not in source.skip:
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


def fetch_tree(source: GitSource, tree: str) -> None:
    """Make `tree` anew. With MACGPU_SOURCES, from there alone."""
    sources = kept_sources()

    def add(commit: Commit) -> str:
        step(f"Fetching {commit.path or commit.url} at {commit.hash}")
        repository = (
            _repository(sources, commit) if sources else keep(commit, os.path.join(work_folder(), "sources"))
        )
        if not _is_whole(repository, commit):
            raise RecipeError(f"{sources} does not have {commit.hash} of {commit.url}.", KEEP_SOURCES)
        _check_out(repository, os.path.join(tree, commit.path))
        return repository

    shutil.rmtree(tree, ignore_errors=True)
    for commit in submodules(source, add(source.top)):
        add(commit)


def make_placeholders(source: GitSource, tree: str) -> None:
    for path in (os.path.join(tree, name) for name in source.placeholders):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        open(path, "a").close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("folder")
    parser.add_argument("tree", help="where to put FILES")
    parser.add_argument("files", nargs="*", metavar="FILES", help="paths in the tree")
    arguments = parser.parse_args()
    source = read_git_source(arguments.recipe)
    clones = [os.path.dirname(path) for path in glob.glob(glob.escape(arguments.folder) + "/*/.git")]
    results: List[Dict[str, str]] = []
    commits = [source.top]
    for commit in commits:
        results.append({**commit._asdict(), "kept": os.path.relpath(_repository(".", commit))})
        try:
            repository = keep(commit, arguments.folder, clones)
            inside = commit.path + "/" if commit.path else ""
            files = [name[len(inside) :] for name in arguments.files if name.startswith(inside)]
            if files:
                _check_out(repository, os.path.join(arguments.tree, commit.path), files)
            commits += submodules(source, repository) if commit is source.top else ()
        except RecipeError as error:
            results[-1].update(error=error.message, fix=error.fix)
            commits += source.replaced if commit is source.top else ()
    print(json.dumps(results))


if __name__ == "__main__":
    run(main)
