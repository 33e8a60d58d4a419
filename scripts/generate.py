"""Write every generated file: scripts/run scripts.generate

Each module of scripts/reference has a function `files`, which gives {path in the repository: its text}.
"""

import importlib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_NOTE = "<!-- Written by scripts/generate.py from the code. -->\n"


def generated_files() -> dict[Path, str]:
    files = {}
    for module in sorted(ROOT.glob("scripts/reference/[!_]*.py")):
        for name, text in importlib.import_module(f"scripts.reference.{module.stem}").files().items():
            files[ROOT / name] = _NOTE + text if name.endswith(".md") else text
    return files


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
