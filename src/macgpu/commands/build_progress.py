"""How a build is shown: a live line on a terminal, and plain lines anywhere else."""

import re
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from macgpu.building.steps import Step, StepOutcome
from macgpu.commands.output import print_error, print_findings, print_table, print_warning, say
from macgpu_doctor.report import printable

# A CI job that prints nothing for ten minutes may be ended as stuck.
HEARTBEAT_SECONDS = 120
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# make's `[ 42%]`, and Bazel's or ninja's `[1,234 / 9,000]`.
_SHARE = re.compile(r"\s*\[ *(?:(\d{1,3})%|([\d,]{1,9}) ?/ ?([\d,]{1,9}))\]")
_WORDS = {"planned": "to build", "planned-on-mac": "to build on the Mac", "published": "up to date"}


def duration(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def share_done(line: str) -> int | None:
    """The percentage of its work that a line of make's or Bazel's says is done."""
    if not (match := _SHARE.match(_COLOUR_CODE.sub("", line[:200]))):
        return None
    done, total = (int(text.replace(",", "") or 0) for text in (match[1] or match[2], match[3] or "100"))
    # Before it has planned the build, Bazel counts only the few actions that it knows.
    return done * 100 // total if done <= total >= 100 else None


class BuildProgress:
    """Progress goes to standard error, so that standard output holds only the result."""

    def __init__(self) -> None:
        self._live = ExitStack()
        self._title = self._line = ""
        self._start = self._last_heard = 0.0
        self._share: int | None = None
        self._is_live = False

    def notice(self, text: str) -> None:
        self.stop()
        say(text, err=True)

    def warning(self, text: str) -> None:
        self.stop()
        print_warning(text)

    def started(self, step: Step, where: str, elapsed: float = 0.0) -> None:
        self.stop()
        self._title, self._line = f"Building {step.stem}" + (f" on {where}" if where else ""), ""
        self._share, self._last_heard = None, time.monotonic()
        self._start = self._last_heard - elapsed
        if sys.stderr.isatty():
            self._is_live = self._go_live()
        if not self._is_live:
            say(self._title, err=True)

    def output(self, line: str) -> None:
        self._line = line.strip() or self._line
        before = self._share or 0
        if (share := share_done(line)) is not None:
            self._share = share
        is_due = (share or 0) // 10 > before // 10 or time.monotonic() - self._last_heard > HEARTBEAT_SECONDS
        if self._title and not self._is_live and is_due:
            self._last_heard = time.monotonic()
            say(f"  {self._so_far()}  {self._last_line()}", err=True)

    def finished(self, outcome: StepOutcome) -> None:
        self.stop()
        if outcome.state == "built":
            say(f"Published {outcome.step.stem} in {duration(outcome.seconds)}", err=True)
            if outcome.step.nvidia:
                say("  It holds NVIDIA's libraries, so keep the channel within your organization.", err=True)
        elif outcome.state == "failed":
            print_error(f"{outcome.step.stem} failed: {outcome.reason}", outcome.fix)
        print_findings((f for f in outcome.findings if f.severity != "info"), err=True)
        if outcome.state == "failed":
            for label, place in (("log", outcome.log), ("work folder", outcome.folder)):
                if place:
                    say(f"  {label}: {place}", err=True)

    def stop(self) -> None:
        self._live.close()
        self._title, self._is_live = "", False

    def _so_far(self) -> str:
        return duration(time.monotonic() - self._start) + (
            "" if self._share is None else f"  {self._share}% done"
        )

    def _last_line(self) -> str:
        return printable(_COLOUR_CODE.sub("", self._line)[:200]).expandtabs()

    def _go_live(self) -> bool:
        from rich.console import Console, Group
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        console = Console(stderr=True)
        spinner = Spinner("dots")

        def frame() -> Group:
            spinner.update(text=Text(f"{self._title}  {self._so_far()}"))
            return Group(spinner, Text(f"  {self._last_line()}", "dim", no_wrap=True, overflow="ellipsis"))

        if not console.is_dumb_terminal:
            self._live.enter_context(Live(console=console, transient=True, get_renderable=frame))
        return not console.is_dumb_terminal


@contextmanager
def build_progress() -> Iterator[BuildProgress]:
    """While it is open, a closed terminal or a `kill` cleans up as Ctrl-C does."""
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    progress = BuildProgress()
    try:
        yield progress
    finally:
        progress.stop()
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def outcome_document(outcome: StepOutcome) -> dict[str, Any]:
    step = outcome.step
    return {
        "package": step.stem,
        "recipe": step.recipe.name,
        "cuda": None if step.recipe.is_noarch else step.stack.cuda,
        "stacks": [stack.name for stack in step.stacks],
        "state": outcome.state,
        "reason": outcome.reason,
        "fix": outcome.fix,
        "file": str(outcome.file) if outcome.file else None,
        "log": str(outcome.log) if outcome.log else None,
        "seconds": round(outcome.seconds, 1),
        "findings": [finding._asdict() for finding in outcome.findings],
    }


def _state(outcome: StepOutcome) -> str:
    words = _WORDS.get(outcome.state, outcome.state)
    if outcome.state == "waiting":
        return f"waits {outcome.reason}"
    return f"{words}: {outcome.reason.splitlines()[0]}" if outcome.reason else words


def print_outcomes(outcomes: Sequence[StepOutcome]) -> None:
    waiting = [outcome for outcome in outcomes if outcome.state == "waiting"]
    if others := [outcome for outcome in outcomes if outcome.state != "waiting"]:
        print_table(("Package", "State"), ((outcome.step.stem, _state(outcome)) for outcome in others))
    for fix in dict.fromkeys(outcome.fix for outcome in waiting):
        click.echo()
        lines = (f"{each.step.stem} {_state(each)}" for each in waiting if each.fix == fix)
        say(",\n".join(lines) + f":\n  {fix}")
