"""Make or refresh the checkout's .venv, and run a module in it: in_venv.py [--dev] MODULE [ARGUMENT...]"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"


def run(command: list[str | Path], failure: str, fix: str) -> None:
    child = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if child.returncode:
        sys.exit(f"{child.stdout}{child.stderr}error: {failure}\n  fix: {fix}")


def prepare(dev: bool) -> None:
    """Each stamp names what was installed and where, so an edit or a moved checkout sets up afresh."""
    wanted = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()[:16]
    stamps = [VENV / f"macgpu-dev-{wanted}", VENV / f"macgpu-{wanted}"]
    if PYTHON.exists() and stamps[0 if dev else 1].exists():
        return
    print(f"Setting up {VENV} (once).", file=sys.stderr)
    if not PYTHON.exists() or not any(VENV.glob("lib/*/site-packages/pip")):
        shutil.rmtree(VENV, ignore_errors=True)
        fix = "On Debian or Ubuntu, install python3-venv. The checkout must be writable."
        run([sys.executable, "-m", "venv", VENV], f"Python could not create {VENV}.", fix)
    install = [str(PYTHON), "-m", "pip", "install", "--prefer-binary"]
    # Unless it is forbidden to, Python keeps the bytecode of the few modules that it needs.
    install.append("--compile" if sys.dont_write_bytecode else "--no-compile")
    # An older pip takes twice as long to read the index. It still serves where no newer one can be had.
    subprocess.run([*install, "--retries=0", "pip>=25.1"], stdin=subprocess.DEVNULL, capture_output=True)
    project = ["--editable", f"{ROOT}[dev]" if dev else str(ROOT)]
    run([*install, *project], "pip could not install macgpu.", "Check the network and pip's index.")
    for stale in VENV.glob("macgpu-*"):
        stale.unlink()
    for stamp in stamps[0 if dev else 1 :]:
        stamp.touch()


def main(arguments: list[str]) -> None:
    dev = arguments[0] == "--dev"
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        prepare(dev)
    os.execv(PYTHON, [str(PYTHON), "-m", *arguments[dev:]])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
