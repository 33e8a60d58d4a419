"""A log means the same however it was pasted or saved, and wherever the blocks happen to end."""

import html
import io
import json
import re
import textwrap
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.explain import explain_stream, windows
from support.logs import advice, codes, explain

LOGS = [path.read_text() for path in sorted((Path(__file__).parent / "logs").glob("*.log"))]
REFUSAL = "nvcc fatal   : The version ('90100') of the host compiler ('Apple clang') is not supported\n"


def each_line(change):
    return lambda log: "".join(change(line) + "\n" for line in log.splitlines())


def wrapped_after(prefix):
    return each_line(lambda line: "\n".join(prefix + part for part in re.findall(".{1,60}", line)))


def coloured(start, end):
    return lambda log: re.sub(r"(?i)error|not|version", lambda word: start + word.group() + end, log)


PASTES = {
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "cr": lambda log: log.replace("\n", "\r"),
    "colour": coloured("\x1b[1;31m\x1b[K", "\x1b[m"),
    "colour-through-less": coloured("^[[31m", "^[[0m"),
    "colour-spelt-out": coloured("ESC[31m", "ESC[0m"),
    "colour-without-escape": coloured("[1;31m", "[0m"),
    "curly-quotes": lambda log: re.sub('"(.*?)"', "\u201c\\1\u201d", log).replace("'", "\u2019"),
    "html": lambda log: html.escape(log).replace("\n", "<br>\n"),
    "collapsed": lambda log: re.sub("[ \t]+", " ", log),
    "no-break-spaces": lambda log: log.replace(" ", "\xa0"),
    "one-line": lambda log: " ".join(log.split()),
    "wrapped-at-words": each_line(lambda line: textwrap.fill(line, 40, subsequent_indent="    ")),
    "wrapped-anywhere": each_line(lambda line: "\n".join(re.findall(".{1,17}", line))),
    "quoted": each_line(lambda line: textwrap.fill(line, 50, initial_indent="> ", subsequent_indent="> ")),
    "bold": each_line(lambda line: f"**{line}**"),
    "time-stamped": each_line(lambda line: f"2019-08-12T10:00:00.123Z {line}"),
    "from-jenkins": wrapped_after("[2019-08-12T10:00:00.123Z] "),
    "from-circleci": wrapped_after("Aug  2 10:00:00 "),
    "from-buildkite": wrapped_after("  | "),
    "from-pytest": wrapped_after("E   "),
    "commented-out": wrapped_after("# "),
    "crlf-through-cat": lambda log: log.replace("\n", "^M\n"),
    "stray-bytes": lambda log: b"\xff\xfe\x00" + log.encode().replace(b"o", b"o\xe9\x00"),
    "bom": lambda log: log.encode("utf-8-sig"),
    "utf-16": lambda log: log.replace("'", "\u2019").encode("utf-16"),
    "utf-16-be-without-bom": lambda log: log.encode("utf-16-be"),
    "json-string": lambda log: json.dumps(log.replace("'", "\u2019")),
}


@pytest.fixture(scope="module")
def clean_advice():
    return [advice(log) for log in LOGS]


@pytest.fixture(params=[3, pytest.param(1, marks=pytest.mark.optin)], ids=["a-third", "all"])
def share(request, paste):
    """Which logs a paste is tried on. Each paste starts at another, so every log is tried with several."""
    return slice(list(PASTES).index(paste) % request.param, None, request.param)


@pytest.mark.parametrize("paste", PASTES)
def test_the_advice_is_the_same(paste, share, clean_advice):
    assert [advice(PASTES[paste](log)) for log in LOGS[share]] == clean_advice[share]


@pytest.mark.parametrize("paste", ["crlf", "cr", "colour", "bom", "utf-16-be-without-bom", "time-stamped"])
def test_the_quoted_lines_are_the_same(paste, share):
    for log in LOGS[share]:
        assert explain(PASTES[paste](log)) == explain(log)


def test_a_name_that_is_wrapped_at_its_space_keeps_the_space():
    log = "Found GPU0 GeForce\nGTX 680MX which is of cuda capability 3.0."
    assert "this GeForce GTX 680MX," in explain(log).findings[0].message


def test_a_quoted_log_has_the_same_first_error_and_recipe_message():
    log = "ld: library not found for -lssl\nerror: No Mac.\n  fix: Use --on.\n"
    assert explain(each_line(lambda line: f"> > {line}")(log)) == explain(log)


def test_in_a_collapsed_log_a_warning_does_not_excuse_an_error():
    warnings = "a.cc:1:1: warning: unused variable 'count' [-Wunused-variable] int count = 0; " * 9
    assert explain(warnings + "note: error: is part of this note").first_error is None
    assert "unknown type" in explain(warnings + "b.cc:2:1: error: unknown type " + warnings).first_error.text


def test_causes_in_a_collapsed_log_keep_their_order():
    log = "nvcc fatal : Unsupported gpu architecture 'compute_70' " + REFUSAL
    assert codes(log) == ["unknown-gpu-architecture", "xcode-too-new"]


def test_a_progress_bar_is_not_counted_as_lines():
    (finding,) = explain("start\n 1%\r 2%\r 3%\r" + REFUSAL).findings
    assert finding.message.endswith("line 2: " + " ".join(REFUSAL.split()))


def test_wherever_a_block_ends(monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_SIZE", 3 * windows.MARGIN)
    wanted = "error: the wrong cuDNN\n  fix: get another\n" + PASTES["colour"](REFUSAL)
    for boundary in (2 * windows.MARGIN, 3 * windows.MARGIN):
        for lines in range(boundary // 10 - 16, boundary // 10 + 2, 2):
            filler = "compiling\n" * lines
            explanation = explain(filler + wanted + filler * 2)
            assert [finding.code for finding in explanation.findings] == ["macgpu-message", "xcode-too-new"]
            assert explanation.first_error == (lines + 1, "error: the wrong cuDNN")
            assert f"line {lines + 3}: nvcc fatal" in explanation.findings[1].message


def test_a_clue_counts_from_far_away():
    log = "Cuda compilation tools, release 8.0, V8.0.61\n" + "compiling\n" * 250_000 + REFUSAL
    assert "nvcc 8.0 refuses" in explain(log).findings[0].message


class Trickle(io.RawIOBase):
    """A pipe that gives one piece at each read."""

    def __init__(self, pieces):
        self.pieces = iter(pieces)

    def read(self, size):
        return next(self.pieces, b"")


def test_a_pipe_that_gives_a_byte_at_a_time():
    pieces = (bytes([byte]) for byte in REFUSAL.encode("utf-16"))
    assert explain_stream(Trickle(pieces)) == explain(REFUSAL)


def test_one_huge_line_takes_little_memory_and_is_quoted_in_part(monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_SIZE", 4 * windows.MARGIN)
    pieces = [b"clang -c a.c " * 1024] * 300 + [REFUSAL.encode()]
    explain(REFUSAL)  # What is prepared once is not counted.
    tracemalloc.start()
    try:
        (finding,) = explain_stream(Trickle(pieces)).findings
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < sum(map(len, pieces)) / 2
    quoted = finding.message.splitlines()[-1]
    assert quoted.startswith("line 1: ...") and "90100" in quoted and len(quoted) < 320


def test_credentials_are_not_quoted():
    error = explain("fatal: cannot reach https://ana:pa55@mac.example/t/t0ken/x\n").first_error
    assert error.text == "fatal: cannot reach https://***@mac.example/t/***/x"


@pytest.mark.parametrize("head", [b"\x1f\x8b\x08", b"PK\x03\x04", b"\x89PNG\r\n"])
def test_an_archive_or_a_picture_is_refused(head):
    with pytest.raises(MacgpuError, match="not a log"):
        explain(head + REFUSAL.encode())


@settings(max_examples=60)
@given(st.binary(max_size=200), st.binary(max_size=200))
def test_any_bytes_around_a_cause(before, after):
    assert "xcode-too-new" in codes(b"#" * 2000 + before + b"\n" + REFUSAL.encode() + after)
