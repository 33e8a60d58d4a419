from dataclasses import replace

import pytest

from macgpu_doctor.checks.packages import packages
from macgpu_doctor.facts import Graphics, Macos, WebDriver
from support.mac_outputs import APPLE_KEXTS, GT_650M, HD_4000, READY, WEB, WEB_KEXTS, Card, Mac

BARE = Mac(web_driver=None, kexts=APPLE_KEXTS, cuda_driver=None, toolkits=(), conda=None, xcode=None)
EGPU = Card("NVIDIA Chip Model", 0x1B81, external=True)


@pytest.fixture(scope="module")
def bare(facts_of):
    return facts_of(BARE)


def nvidia(*devices):
    return [Graphics("NVIDIA Chip Model", "0x10de", device, False) for device in devices]


def severities(findings):
    return {code: finding.severity for code, finding in findings.items()}


def test_a_bare_mac_gets_every_step_in_order(examine, bare, stacks):
    steps = ["web-driver-missing", "cuda-driver-missing", "toolkit-missing", "cudnn-missing"]
    assert list(examine(bare)) == [*steps, "conda-missing"]
    assert "macgpu-doctor.pyz install ADDRESS" in examine(bare)["conda-missing"].fix
    assert list(examine(bare, "build")) == [*steps, "xcode-missing", "conda-build-missing"]
    assert packages(bare, stacks)[0].needs == ["the web driver", "the CUDA driver", "conda"]


@pytest.mark.parametrize("purpose", ["install", "build"])
@pytest.mark.parametrize(
    ("version", "code"),
    [
        ("10.14", "macos-too-new"),
        ("10.14.6", "macos-too-new"),
        ("26.0", "macos-too-new"),
        ("10.9.5", "macos-too-old"),
    ],
)
def test_another_macos_silences_the_rest(examine, bare, stacks, purpose, version, code):
    facts = bare._replace(macos=Macos(version, "18G103"))
    assert severities(examine(facts, purpose)) == {code: "error"}
    assert not any(package.usable for package in packages(facts, stacks))


@pytest.mark.parametrize(
    ("device", "code", "name"),
    [
        ("0x0a29", "gpu-too-old", "GeForce GT 330M"),
        ("0x06dd", "gpu-too-old", "Quadro 4000"),
        ("0x0f02", "gpu-too-old", "GeForce GT 730"),
        ("0x1d81", "gpu-too-new", "TITAN V"),
        ("0x1e82", "gpu-too-new", "GeForce RTX 2080"),
        ("0x2b85", "gpu-too-new", "GPU 0x10de:0x2b85"),
    ],
)
def test_a_gpu_that_can_never_work_silences_the_rest(examine, bare, stacks, device, code, name):
    facts = bare._replace(gpus=nvidia(device))
    (finding,) = examine(facts).values()
    assert (finding.code, finding.severity, finding.subject) == (code, "error", name)
    assert not any(package.usable for package in packages(facts, stacks))


@pytest.mark.parametrize("device", ["0x1287", "0x0fe9", "0x1380", "0x17c8", "0x1c8c", "0X1B06"])
def test_kepler_maxwell_and_pascal_pass_with_or_without_a_name(examine, ready, device):
    assert examine(ready._replace(gpus=nvidia(device))) == {}


@pytest.mark.parametrize(
    ("device", "code"),
    [
        ("0x12ff", "gpu-unknown"),
        ("", "gpu-unknown"),
        ("0x1b83", "gpu-unconfirmed"),
        ("0x15f0", "gpu-unconfirmed"),
    ],
)
def test_a_doubtful_gpu_is_not_called_wrong(examine, ready, device, code):
    assert severities(examine(ready._replace(gpus=nvidia(device)))) == {code: "warning"}


def test_no_nvidia_gpu(examine):
    (finding,) = examine(replace(BARE, cards=(HD_4000, Card("Radeon RX 580", 0x67DF, 0x1002)))).values()
    assert finding.code == "no-nvidia-gpu"
    assert "Intel HD Graphics 4000, Radeon RX 580" in finding.message


def test_a_new_mac_is_not_sent_to_install_high_sierra(examine, bare):
    findings = examine(
        bare._replace(macos=Macos("15.1", "24B83"), gpus=[Graphics("Apple M2", "0x106b", "", False)])
    )
    assert list(findings) == ["macos-too-new", "no-nvidia-gpu"]
    assert "would not help" in findings["macos-too-new"].fix


def test_one_good_gpu_is_enough(examine, ready):
    assert severities(examine(ready._replace(gpus=nvidia("0x0640", "0x1b06")))) == {"gpu-unused": "info"}


def test_a_stack_without_code_for_the_gpu_says_so(ready, stacks):
    notes = {
        package.cuda: package.notes for package in packages(ready._replace(gpus=nvidia("0x1b06")), stacks)
    }
    assert notes["10.0"] == []
    assert "first start is slow" in notes["8.0"][-1]


def test_integrated_graphics_only(examine):
    assert examine(replace(READY, gpu_switch=0))["gpu-switched-off"].fix == "sudo pmset -a gpuswitch 2"


def test_an_egpu_that_only_the_pci_registry_lists(examine):
    mac = replace(READY, cards=(HD_4000, replace(EGPU, in_profiler=False)), kexts=())
    (finding,) = examine(mac).values()
    assert finding.code == "web-driver-not-loaded"
    assert "purge-wrangler" in finding.fix


def test_an_egpu_hears_of_its_patch_along_with_its_driver(examine, bare):
    facts = bare._replace(gpus=[Graphics("", "0x10de", "0x1b81", True)])
    assert "purge-wrangler" in examine(facts)["web-driver-missing"].fix


def test_the_driver_of_an_old_boot_card_is_not_the_one_that_cuda_needs(examine, ready):
    facts = ready._replace(gpus=nvidia("0x0640", "0x1b06"), kexts=["com.nvidia.web.NVDAResmanTeslaWeb"])
    assert "web-driver-not-loaded" in examine(facts)


def test_a_boot_argument_that_turns_the_driver_off_comes_first(examine, ready):
    finding = examine(ready._replace(kexts=[], boot_arguments=["nv_disable=1"]))["web-driver-not-loaded"]
    assert finding.fix.startswith("Take nv_disable=1")


@pytest.mark.parametrize(
    ("changes", "advice"),
    [({"boot_arguments": ["-wegnoegpu"]}, "take -wegnoegpu out"), ({"gpu_switch": 0}, "gpuswitch 2")],
)
def test_a_gpu_may_only_be_hidden(examine, ready, changes, advice):
    fix = examine(ready._replace(gpus=ready.gpus[:1], **changes))["no-nvidia-gpu"].fix
    assert advice in fix.splitlines()[0]


def test_an_egpu_beside_a_built_in_gpu_needs_its_own_kext(examine):
    mac = replace(READY, cards=(HD_4000, GT_650M, EGPU))
    assert examine(mac)["egpu-not-driven"].subject == "GeForce GTX 1070"
    assert examine(replace(mac, kexts=(*WEB_KEXTS, "com.nvidia.web.NVDAGP100HalWeb"))) == {}


@pytest.mark.parametrize(("chosen", "advice"), [(False, "sudo nvram nvda_drv=1"), (True, "already chosen")])
def test_installed_but_apples_driver_runs(examine, chosen, advice):
    mac = replace(READY, kexts=(*APPLE_KEXTS, "com.nvidia.NVDAStartupWeb"), nvda_drv=chosen)
    (finding,) = examine(mac).values()
    assert (finding.code, finding.severity) == ("web-driver-not-loaded", "error")
    assert "Apple's own" in finding.message
    assert advice in finding.fix


@pytest.mark.parametrize(
    ("build", "words", "first_step"),
    [
        ("17G66", "NVIDIA made no web driver", "update macOS to build 17G14042"),
        ("17G2112", "No web driver is known", "update macOS to build 17G14042"),
        ("17G99999", "No web driver is known", "update macOS to build 17G14042"),
        ("17C88", "takes web driver 378.10.10.10.25.102", "update macOS to build 17G14042"),
        ("", "this Mac's build is unknown", "update macOS to build 17G14042"),
        ("17G7024", f"should take web driver {WEB}128 (unconfirmed)", WEB + "128"),
        ("17G14042", f"takes web driver {WEB}140.", WEB + "140"),
    ],
)
def test_the_driver_for_a_build_is_stated_as_firmly_as_it_is_known(examine, bare, build, words, first_step):
    finding = examine(bare._replace(macos=Macos("10.13.6", build)))["web-driver-missing"]
    assert words in finding.message
    assert first_step in finding.fix.splitlines()[0]


def test_a_patched_driver_that_loads_is_accepted(examine, ready):
    facts = ready._replace(web_driver=WebDriver(True, WEB + "105", "17G6030"))
    assert severities(examine(facts)) == {"web-driver-unconfirmed": "info"}
    note = examine(facts)["web-driver-unconfirmed"]
    assert "was made for build 17G65" in note.message and f"WebDriver-{WEB}127.pkg" in note.fix


@pytest.mark.parametrize(
    ("version", "kexts", "severity", "words"),
    [
        ("105", [], "error", "was made for build 17G65.\nIt seems to have been patched"),
        ("128", [], "error", "was probably made for build 17G7024"),
        ("105", None, "warning", "was made for build 17G65"),
    ],
)
def test_a_patched_driver_is_judged_by_the_table(examine, ready, version, kexts, severity, words):
    facts = ready._replace(web_driver=WebDriver(True, WEB + version, "17G6030"), kexts=kexts)
    finding = examine(facts)["web-driver-mismatch"]
    assert finding.severity == severity and words in finding.message
    assert finding.fix.startswith(f"Install web driver {WEB}127")


def test_a_driver_that_the_table_lacks_is_not_called_wrong_but_the_right_one_is_named(examine, ready):
    (finding,) = examine(
        ready._replace(web_driver=WebDriver(True, WEB + "124", "17G6030"), kexts=[])
    ).values()
    assert finding.code == "web-driver-not-loaded" and f"takes web driver {WEB}127" in finding.message


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"version": "410.130"}, {}),
        ({"version": "396.148"}, {"cuda-driver-too-old": "error"}),
        ({"version": "9.0.197"}, {"cuda-driver-too-old": "error"}),
        ({"version": "410.1"}, {"cuda-driver-doubtful": "warning"}),
        ({"version": "418.243"}, {"cuda-driver-doubtful": "warning"}),
        ({"libraries": ["libcuda_378.10.10.10_mercury.dylib"]}, {"cuda-driver-doubtful": "warning"}),
        ({"version": "440.33"}, {"cuda-driver-unconfirmed": "info"}),
        ({"version": ""}, {"cuda-driver-unconfirmed": "info"}),
        ({"has_libcuda": False, "version": "396.148"}, {"cuda-driver-missing": "error"}),
    ],
)
def test_cuda_driver(examine, ready, changes, expected):
    assert severities(examine(ready._replace(cuda_driver=ready.cuda_driver._replace(**changes)))) == expected


def test_a_driver_too_old_for_one_of_two_toolkits(examine, facts_of, stacks):
    facts = facts_of(replace(READY, cuda_driver="410.130", toolkits=("10.1.243", "10.0.130")))
    assert examine(facts, "build")["cuda-driver-too-old"].severity == "warning"
    needs = {package.cuda: package.needs for package in packages(facts, stacks)}
    assert (needs["10.0"], needs["10.1"]) == ([], ["CUDA driver 418.163"])


def test_a_loaded_driver_of_unknown_version_is_told_which_it_should_be(examine):
    (finding,) = examine(replace(READY, build="17G8030", web_driver=None)).values()
    assert finding.severity == "info"
    assert "takes web driver 387.10.10.10.40.130" in finding.message
