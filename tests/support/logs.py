"""Explain a log that a test has in hand."""

import io

from macgpu_doctor.explain import explain_stream

# Each reason for which dyld refuses a file that it has found, with its cause and words of the advice.
REASONS = [
    ("mach-o, but wrong architecture", "library-wrong-architecture", "osx-64"),
    ("no matching architecture in universal wrapper", "library-wrong-architecture", "32-bit"),
    ("unknown file type, first eight bytes: 0x7F 0x45 0x4C 0x46 0x02", "library-not-for-macos", "Linux"),
    ("unknown file type, first eight bytes: 0xCA 0xFE 0xBA 0xBF 0x00", "library-not-for-macos", "64-bit"),
    ("unknown file type, first eight bytes: 0x21 0x3C 0x61 0x72 0x63", "library-not-for-macos", "static"),
    ("mach-o, but wrong filetype", "library-not-for-macos", "debugging symbols"),
    ("mach-o, but built for simulator (not macOS)", "library-not-for-macos", "iOS"),
    ("file too short", "library-damaged", "interrupted"),
    ("truncated fat file.  file length=9, but needed slice goes to 99", "library-damaged", "Reinstall"),
    ("truncated mach-o error: segment __TEXT extends to 99 which is past end", "library-damaged", "clean"),
    ("malformed mach-o image: missing __LINKEDIT segment", "library-damaged", "strip"),
    ("malformed mach-o: load commands size (33000) > 32768", "library-damaged", "link it again"),
    ("code signature invalid for '/e/lib/a.dylib'", "library-signature-refused", "binary_relocation"),
    ("code signing blocked mmap() of '/e/lib/a.dylib'", "library-signature-refused", "unchanged copy"),
    (
        "code signature in (/e/a.dylib) not valid for use in process using Library Validation: mapped file",
        "library-signature-refused",
        "conda's Python",
    ),
    ("open() failed with errno=13", "library-unreadable", "chmod"),
    ("not a file", "library-unreadable", "folder"),
    ("file system sandbox blocked open() of '/e/lib/a.dylib'", "library-unreadable", "permission"),
    ("mmap() errno=22 at address=0x1 segment=__TEXT in Segment::map() mapping", "library-unreadable", "disk"),
    ("cannot load 'a.dylib' (load command 0x80000035 is unknown)", "built-for-newer-macos", "later macOS"),
]


def explain(log):
    return explain_stream(io.BytesIO(log if isinstance(log, bytes) else log.encode()))


def codes(log):
    return [finding.code for finding in explain(log).findings]


def advice(log):
    """What each finding says, without the lines that it quotes."""
    findings = explain(log).findings
    return [(finding.code, finding.message.split("\nline ")[0], finding.fix) for finding in findings]
