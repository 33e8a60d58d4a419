"""The codes of the doctor and of smoke, and the doctor's JSON."""

from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.checks.packages import Installable
from macgpu_doctor.core.cuda_toolkit import ADVISED_FREE_GIB, LEAST_FREE_GIB
from macgpu_doctor.core.wording import listing
from macgpu_doctor.smoke.codes import CODES as SMOKE_CODES
from macgpu_doctor.tables.conda import FIRST_SOUND
from scripts.reference import code_table

_PAGE = """# The findings of the doctor and of smoke

## The doctor

If the macOS version or the GPU can never work, the doctor reports nothing else.
A compile needs no GPU, so with `--for build` a fault
in the GPU or the web driver is a warning. A Mac that only uses packages is asked for a toolkit or for cuDNN
only where the channel's build of that package is the empty one.

{doctor}
`conda-too-old` is for a conda before {conda}. `low-disk-space` is a warning under {advised} GiB, and an
error under {least} GiB. Both sizes are estimates.

`--json` prints `version`, `findings`, `purpose`, `packages` and `stacks`. A stack has `name`, `cuda`,
`usable` and `needs`. A package has {package}.

## smoke

A failure with a known cause has one of [explain's codes](causes.md).

{smoke}"""


def files() -> dict[str, str]:
    page = _PAGE.format(
        doctor=code_table(CODES),
        conda=FIRST_SOUND,
        advised=ADVISED_FREE_GIB,
        least=LEAST_FREE_GIB,
        package=listing(f"`{field}`" for field in Installable._fields),
        smoke=code_table(SMOKE_CODES),
    )
    return {"docs/reference/doctor.md": page}
