import pytest

from macgpu.audit.gpus import Support, support
from macgpu.formats.fatbin import Container
from macgpu_doctor.core.gpu_coverage import CARDS
from macgpu_doctor.tables.gpus import DRIVEN_FAMILIES, NAMES, find_gpu
from support.audits import EXTENSION, only, verdicts
from support.machos import assemble, fatbin, gpu_library

ALL = [30, 35, 50, 52, 61]
PROMISE = {"macgpu-cuda-architectures": "3.0 3.5 5.0 5.2 6.1"}


@pytest.mark.parametrize(
    ("cubins", "ptx", "gpu", "expected"),
    [
        ([30], [], 35, Support.READY),
        ([35], [], 30, Support.NONE),
        ([52], [], 61, Support.NONE),
        ([60], [30], 61, Support.READY),
        ([], [52], 52, Support.COMPILED_AT_FIRST_START),
        ([35], [35], 61, Support.COMPILED_AT_FIRST_START),
        ([], [52], 50, Support.NONE),
    ],
)
def test_cudas_compatibility_rules(cubins, ptx, gpu, expected):
    assert support([Container(frozenset(cubins), frozenset(ptx))], gpu) == expected


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (b"", ""),
        (fatbin(ALL), "runs on GT 650M ... GTX 1080 Ti"),
        (
            fatbin([30, 50], [50]),
            "runs on GT 650M ... GTX 1080 Ti; slow first start on GT 1030 ... GTX 1080 Ti",
        ),
        (fatbin([20, 30, 50, 60]), "runs on Quadro 4000 ... GTX 1080 Ti"),
        (fatbin(ALL) + fatbin([61]), "runs on GT 1030 ... GTX 1080 Ti; not on GT 650M ... GTX 980 Ti"),
        (
            fatbin([30, 61]),
            "runs on GT 650M ... GTX TITAN Black and GT 1030 ... GTX 1080 Ti; not on GTX 750 ... GTX 980 Ti",
        ),
    ],
    ids=["none", "all", "ptx", "fermi", "worst container", "gap"],
)
def test_coverage_in_users_words(audit, code, text):
    report = audit({EXTENSION: assemble(device_code=code)})
    assert (report.gpus, report.findings) == (text, [])


def test_the_cards_named_agree_with_the_doctors_table():
    for architecture, cards in CARDS.items():
        ids = [device for device, name in NAMES.items() if name.removeprefix("GeForce ") in cards]
        assert {NAMES[device].removeprefix("GeForce ") for device in ids} == set(cards)
        assert {find_gpu(device).capability for device in ids} == {str(architecture / 10)}
    driven = {gpu.capability for gpu in map(find_gpu, NAMES) if gpu.family in DRIVEN_FAMILIES}
    assert {capability for capability in driven if capability >= "3"} == {str(n / 10) for n in ALL}


def test_code_that_no_mac_can_run(audit):
    only(audit({EXTENSION: gpu_library([70], [70])}), "error no-usable-gpu")
    report = audit({EXTENSION: assemble(device_code=fatbin([30]) + fatbin([61]))})
    only(report, "warning no-usable-gpu")
    assert report.gpus == "runs on no GPU that High Sierra can drive"


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        (fatbin(ALL[1:]), "3.0 (sm_30)"),
        (fatbin(ALL[:-1], ALL), "6.1 (sm_61)"),
        (fatbin(ALL) + fatbin([35, 50, 61]) + fatbin(ALL), "3.0 (sm_30)"),
    ],
    ids=["absent", "only ptx", "absent from one container"],
)
def test_a_promised_architecture_must_be_there(audit, code, missing):
    report = audit({"lib/liba.dylib": gpu_library(), EXTENSION: assemble(device_code=code)}, extra=PROMISE)
    message = only(report, "error missing-architecture").message
    assert f"promises {missing}, but" in message
    assert EXTENSION in message
    assert "liba" not in message


def test_a_lower_minor_may_serve_some_containers_but_not_all(audit):
    partial = {EXTENSION: gpu_library([30, 35, 50, 61])}
    assert verdicts(audit({**partial, "lib/liba.dylib": gpu_library()}, extra=PROMISE)) == []
    assert "5.2 (sm_52)" in only(audit(partial, extra=PROMISE), "error missing-architecture").message


def test_a_framework_of_a_stack_is_held_to_its_variant_file(audit):
    files, pin = {EXTENSION: gpu_library([30, 35, 52])}, "cudatoolkit-mac {}.*".format
    assert verdicts(audit(files, "tensorflow-gpu-mac", "1.1.0", depends=[pin("8.0")])) == []
    assert verdicts(audit(files, "tensorflow-gpu-mac", "1.13.0", depends=[pin("10.0")])) == []
    only(audit(files, "tensorflow-gpu-mac", "1.12.0", depends=[pin("10.0")]), "error missing-architecture")
    own_list = {"macgpu-cuda-architectures": "3.5"}
    assert verdicts(audit(files, "tensorflow-gpu-mac", "1.12.0", depends=[pin("10.0")], extra=own_list)) == []


@pytest.mark.parametrize(
    ("name", "extra", "expected"),
    [
        ("pytorch-cuda-mac", {}, ["error no-device-code"]),
        ("tensorflow-gpu-mac", {}, ["error no-device-code"]),
        ("another-framework", PROMISE, ["error no-device-code"]),
        ("torchvision-cuda-mac", {}, []),
    ],
)
def test_a_gpu_framework_needs_device_code_of_its_own(audit, name, extra, expected):
    files = {EXTENSION: assemble(device_code=fatbin()), "lib/libcudnn.7.dylib": gpu_library()}
    assert verdicts(audit(files, name, extra=extra)) == expected
