"""What a failed audit costs under `macgpu build`, counted in runs of the stand-in compiler."""

import pytest

from support.projects import edit

pytestmark = pytest.mark.slow

PROMISE = '"{{ cuda_architectures }}"'


def test_over_ssh_a_failed_audit_costs_no_compile_and_fresh_starts_over(rig):
    meta = rig.project.recipes / "pytorch/meta.yaml"
    edit(meta, PROMISE, '"3.0 3.7"')
    steps, shown = rig.build("pytorch", status=1)
    assert "missing-architecture" in [finding["code"] for finding in steps["pytorch"]["findings"]]
    assert "66% done" in shown
    everything = rig.mac.take_compiled()
    assert "THCTensorMath.cu" in everything

    edit(meta, '"3.0 3.7"', PROMISE)
    assert rig.build("pytorch")[0]["pytorch"]["state"] == "built"
    assert rig.mac.take_compiled() == []

    edit(meta, "set build_number = 1", "set build_number = 2")
    assert rig.build("pytorch", "--fresh")[0]["pytorch"]["state"] == "built"
    assert rig.mac.take_compiled() == everything
