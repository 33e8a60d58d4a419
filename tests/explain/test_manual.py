"""docs/troubleshooting.md says what the code does."""

import json
import shlex
import subprocess

from support.cli import MACGPU
from support.hosting import doc_block

PAGE = "troubleshooting.md"


def test_the_example(tmp_path):
    (tmp_path / "build.log").write_text(doc_block(PAGE, "Cuda compilation tools"))
    define = f'macgpu() {{ {shlex.join(MACGPU)} "$@"; }}; '
    text, as_json = (
        subprocess.run(define + line, shell=True, cwd=tmp_path, capture_output=True, text=True).stdout
        for line in doc_block(PAGE, "macgpu explain").splitlines()
    )
    assert text == doc_block(PAGE, "error: ")
    assert list(json.loads(as_json)) == ["version", "findings", "first_error"]
