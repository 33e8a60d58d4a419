"""Name the cause of a failed build, install or import from its log.

windows.py streams the log, signatures.py finds known text in it, causes/ says what that text means,
error_lines.py finds what no cause covers, failed_files.py finds which files of a build have which errors,
and diagnosis.py puts the answer together.
"""

from __future__ import absolute_import

from macgpu_doctor.explain.diagnosis import Explanation, explain_stream

__all__ = ["Explanation", "explain_stream"]
