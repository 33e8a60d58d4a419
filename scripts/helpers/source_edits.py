"""Apply a recipe's source_edits.ini to an upstream tree.

Each section is one substitution:

    file      the path in the tree
    find      a regular expression
    replace   its replacement, in which @NAME@ stands for a value that the build supplies
    count     how many matches are expected; more stop the build, and fewer are noted
    needed    `yes` if the build must stop when nothing matches
    why       the reason

A comment may follow `file`, `count` and `needed`. In the other values, # and ; are text.

They are not patches because a patch needs its exact context, which is known for few of these files.

Run as a program, it prints JSON for `macgpu sources`: the edits, and with a tree, how often each matched.
"""

import argparse
import configparser
import json
import os
import re
from typing import Dict, List, NamedTuple, Optional, Tuple

from compiled_build import warn
from entry_point import run
from macgpu_error import MacgpuError

FILE_NAME = "source_edits.ini"
_KEYS = {"file", "find", "replace", "count", "needed", "why"}
_FORM = f"Give each section exactly these keys: {', '.join(sorted(_KEYS))}."


class SourceEdit(NamedTuple):
    name: str
    file: str
    find: str
    replace: str
    expected: int
    needed: bool
    why: str


def _word(value: str) -> str:
    return re.sub(r"\s+[#;].*", "", value)


def _as_read(text: str) -> str:
    """Text as `_read` gives it from a UTF-8 file."""
    return text.encode("utf-8").decode("latin-1")


def _edit(section: configparser.SectionProxy, values: Dict[str, str]) -> SourceEdit:
    if set(section) != _KEYS:
        raise ValueError(f"[{section.name}] lacks or misspells {', '.join(sorted(_KEYS ^ set(section)))}")
    for key in ("file", "count", "needed"):
        section[key] = _word(section[key])
    if not (section["file"] and section["find"]):
        raise ValueError(f"[{section.name}] has an empty file or find")
    find, replace = _as_read(section["find"]), _as_read(section["replace"])
    for name, value in values.items():
        replace = replace.replace(f"@{name}@", value)
    # A fault in either pattern shows here, before any file is changed.
    re.sub(find, replace, "")
    return SourceEdit(
        name=section.name,
        file=os.path.normpath(section["file"]),
        find=find,
        replace=replace,
        expected=int(section["count"]),
        needed=bool(section.getboolean("needed")),
        # Python 3.6 can print nothing else in the C locale.
        why=" ".join(section["why"].split()).encode("ascii", "backslashreplace").decode(),
    )


def read_edits(path: str, values: Dict[str, str]) -> List[SourceEdit]:
    parser = configparser.ConfigParser(delimiters="=", interpolation=None)
    try:
        with open(path, encoding="utf-8-sig") as file:
            parser.read_file(file)
        if not parser.sections():
            raise ValueError("it holds no edit")
        return [_edit(parser[name], values) for name in parser.sections()]
    except (configparser.Error, re.error, ValueError) as error:
        raise MacgpuError(f"{path} cannot be read: {' '.join(str(error).split())}", _FORM) from None


def _read(path: str) -> str:
    """Latin-1 leaves every byte as it is. A missing file is one in which nothing matches."""
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="latin-1", newline="") as file:
        return file.read()


def _write(path: str, text: str) -> None:
    """By one rename, so that no interruption leaves half a file."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path + ".new", "w", encoding="latin-1", newline="") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    if os.path.exists(path):
        os.chmod(path + ".new", os.stat(path).st_mode)
    os.rename(path + ".new", path)


def _substitute(edits: List[SourceEdit], texts: Dict[str, str]) -> Tuple[Dict[str, str], List[int]]:
    """The edited texts, and how often each edit matched."""
    texts, counts = dict(texts), []
    for edit in edits:
        texts[edit.file], count = re.subn(edit.find, edit.replace, texts[edit.file])
        counts.append(count)
    return texts, counts


def _check_counts(edits: List[SourceEdit], counts: List[int], tree: str) -> None:
    """An extra match changes a line that was right, and the compiler may reach that line only hours later."""
    pairs = list(zip(edits, counts))
    unmatched = [f"[{edit.name}] in {edit.file}" for edit, count in pairs if edit.needed and not count]
    problems = [f"A needed source edit matches nothing: {'; '.join(unmatched)}."] if unmatched else []
    problems += [
        f"The source edit [{edit.name}] matches {count} times in {edit.file}, not {edit.expected}."
        for edit, count in pairs
        if count > edit.expected
    ]
    if problems:
        raise MacgpuError(
            " ".join(problems),
            f"Read the file in {tree}, and correct the edit's `find` or `count` in the recipe's {FILE_NAME}.",
        )


def apply_edits(edits: List[SourceEdit], tree: str, originals: Optional[str] = None) -> None:
    """Make every edit, or none if a needed one matches nothing or any one matches too often.

    The folder `originals` keeps upstream's text of each file that was ever edited. With it, the tree can be
    edited again, and a file is written only if its text changes, so that make compiles nothing else again.
    """
    upstream = {}
    for parent, _, names in os.walk(originals) if originals else ():
        paths = (os.path.join(parent, name) for name in names if not name.endswith(".new"))
        upstream.update({os.path.relpath(path, originals): _read(path) for path in paths})
    for edit in edits:
        upstream.setdefault(edit.file, _read(os.path.join(tree, edit.file)))

    texts, counts = _substitute(edits, upstream)
    _check_counts(edits, counts, tree)
    for edit, count in zip(edits, counts):
        if count:
            surprise = "" if count == edit.expected else f", where {edit.expected} expected"
            print(f"{edit.file}: {count} changed{surprise}. {edit.why}", flush=True)
        else:
            warn(f"The optional edit [{edit.name}] matches nothing in {edit.file}.")
    for name, text in texts.items():
        if text != _read(os.path.join(tree, name)):
            if originals:
                _write(os.path.join(originals, name), upstream[name])
            _write(os.path.join(tree, name), text)


def recipe_edits(recipe: str, **values: str) -> List[SourceEdit]:
    return read_edits(os.path.join(recipe, FILE_NAME), values)


def effects(edits: List[SourceEdit]) -> List[List[str]]:
    """What the compiler sees of the edits."""
    return [[edit.file, edit.find, edit.replace] for edit in edits]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("tree", nargs="?", help="the edits that match are made there")
    arguments = parser.parse_args()
    edits = recipe_edits(arguments.recipe)
    documents = [edit._asdict() for edit in edits]
    if arguments.tree:
        paths = {edit.file: os.path.join(arguments.tree, edit.file) for edit in edits}
        texts, counts = _substitute(edits, {name: _read(path) for name, path in paths.items()})
        for edit, document, count in zip(edits, documents, counts):
            document["matches"] = count
            if count:
                _write(paths[edit.file], texts[edit.file])
    print(json.dumps(documents))


if __name__ == "__main__":
    run(main)
