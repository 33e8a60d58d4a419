"""The codes of `macgpu explain`."""

from macgpu.findings import CodeTable
from macgpu_doctor.explain.causes import CAUSES, STAGES
from macgpu_doctor.explain.diagnosis import CODES
from scripts.reference import code_table


def files() -> dict[str, str]:
    sections = {title: [cause.code for cause in causes] for title, causes in STAGES}
    known = {cause.code for cause in CAUSES}
    sections["Other findings"] = [code for code in CODES.rows if code not in known]
    text = "# Known causes\n\nThe codes that [`macgpu explain`](../troubleshooting.md) gives.\n"
    for title, codes in sections.items():
        text += f"\n## {title}\n\n{code_table(CodeTable(*(CODES.rows[code] for code in codes)))}"
    return {"docs/reference/causes.md": text}
