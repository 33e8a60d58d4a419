"""What a failed audit costs under `macgpu build`, counted in runs of the stand-in compiler."""

import pytest

from support.projects import edit

pytestmark = [pytest.mark.slow, pytest.mark.optin]

PROMISE = '"{{ cuda_architectures }}"'


def here(rig, *options, status=0):
    return rig.build_on_the_mac("pytorch", *options, status=status)["pytorch"]


def over_ssh(rig, *options, status=0):
    return rig.build("pytorch", *options, status=status)[0]["pytorch"]


@pytest.mark.parametrize(("one_way", "other_way"), [(here, over_ssh), (over_ssh, here)])
def test_a_failed_audit_costs_no_compile_and_fresh_starts_over(rig, one_way, other_way):
    meta = rig.project.recipes / "pytorch/meta.yaml"
    edit(meta, PROMISE, '"3.0 3.7"')
    assert "missing-architecture" in [finding["code"] for finding in one_way(rig, status=1)["findings"]]
    everything = rig.mac.take_compiled()
    assert "THCTensorMath.cu" in everything

    edit(meta, '"3.0 3.7"', PROMISE)
    assert other_way(rig)["state"] == "built"
    assert rig.mac.take_compiled() == []

    edit(meta, "set build_number = 2", "set build_number = 3")
    assert one_way(rig, "--fresh")["state"] == "built"
    assert rig.mac.take_compiled() == everything
