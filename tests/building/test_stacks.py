import pytest

from macgpu.building.stacks import choose_stacks, load_stacks
from macgpu.errors import MacgpuError
from support.projects import edit, small_project


@pytest.fixture
def project(tmp_path):
    return small_project(tmp_path)


def values(project):
    return [dict(stack.values) for stack in load_stacks(project)]


def test_a_variant_lies_over_the_base_file(project):
    stacks = load_stacks(project)
    assert [(s.name, s.cuda, s.cudnn, s.values["python"]) for s in stacks] == [
        ("default", "10.0", "7.4.2", "3.6"),
        ("cuda-10.1", "10.1", "7.5", "3.6"),
        ("cuda-8.0", "8.0", "5.1", "3.6"),
        ("pytorch-1.7", "10.1", "7.6.5", "3.7"),
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("3.0 3.5", "3.0, 3.5").replace("5.0 5.2", "5.0;5.2").encode(),
        lambda text: text.replace("- none", "- None").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("\n", "  \n").encode(),
        lambda text: text.replace('"', "").encode(),
        lambda text: text.replace(":\n  - ", ": ").encode(),
    ],
    ids=["crlf", "cr", "bom", "commas", "case", "no-final-newline", "trailing-spaces", "unquoted", "scalars"],
)
def test_files_as_editors_save_them(project, save):
    clean = values(project)
    for path in (project.base_config, project.variants / "cuda-10.1.yaml"):
        path.write_bytes(save(path.read_text()))
    assert values(project) == clean


def test_other_suffixes_and_litter(project):
    clean = values(project)
    (project.variants / "cuda-8.0.yaml").rename(project.variants / "cuda-8.0.YML")
    (project.variants / "._cuda-10.1.yaml").write_bytes(b"\0\5\26\7")
    (project.variants / "cuda-10.1.yaml~").write_text("[")
    assert values(project) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('cuda_version:\n  - "10.1"', 'cuda_version: ["10.1"]', "line 2: conda-build reads"),
        ('  - "10.1"\ncudnn', '  - "10.1"\n  - "10.2"\ncudnn', "cuda_version must have exactly one value"),
        ('  - "7.5"', '\t- "7.5"', "line 5: not valid YAML"),
        ('"7.5"', "latest", "line 5: latest is not a value that cudnn_version takes"),
        ("cudnn_version", "CUDNN_VERSION", "line 4: CUDNN_VERSION is not a key of a stack. The keys are"),
        ("xcode_min", "cudnn_version", "line 6: cudnn_version is given twice"),
        ('"7.5"', '"7.5"  # [osx and]', "selector"),
    ],
)
def test_a_bad_file_is_named(project, old, new, message):
    edit(project.variants / "cuda-10.1.yaml", old, new)
    with pytest.raises(MacgpuError, match=message) as caught:
        load_stacks(project)
    assert "cuda-10.1.yaml" in caught.value.message
    assert caught.value.fix


def test_a_misspelt_key_of_the_base_file_is_named_but_a_recipes_own_key_is_welcome(project):
    edit(project.base_config, "python:", "my_library_version:\n  - 2\npython:")
    assert values(project)[1]["my_library_version"] == "2"
    edit(project.base_config, "tensorflow_version", "tensorflow_verison")
    with pytest.raises(MacgpuError, match=r"config.yaml, line \d+: tensorflow_verison is not") as caught:
        load_stacks(project)
    assert caught.value.fix == "Write tensorflow_version."


def test_a_file_in_utf_16_is_to_be_saved_again(project):
    project.base_config.write_bytes(project.base_config.read_text().encode("utf-16"))
    with pytest.raises(MacgpuError, match="is not UTF-8") as caught:
        load_stacks(project)
    assert caught.value.fix == "Save it as UTF-8."


def test_a_huge_file_is_refused_unread(project):
    with (project.variants / "huge.yaml").open("wb") as file:
        file.truncate(1 << 30)
    with pytest.raises(MacgpuError, match="over 1 MiB"):
        load_stacks(project)


def test_choosing(project):
    stacks = load_stacks(project)
    assert [stack.cuda for stack in choose_stacks(stacks, ["8", "10.0", "10"])] == ["10.0", "8.0"]
    with pytest.raises(MacgpuError, match=r"no stack for CUDA 9\.2"):
        choose_stacks(stacks, ["9.2"])


@pytest.mark.parametrize(
    ("cuda", "names", "expected"),
    [
        (["10.1"], [], ["cuda-10.1", "pytorch-1.7"]),
        ([], ["PyTorch-1.7"], ["pytorch-1.7"]),
        ([], ["variants/pytorch-1.7.yaml", "conda_build_config.yaml"], ["default", "pytorch-1.7"]),
        (["8.0"], ["default"], ["default", "cuda-8.0"]),
    ],
)
def test_a_name_means_one_stack_and_a_toolkit_all_that_have_it(project, cuda, names, expected):
    assert [stack.name for stack in choose_stacks(load_stacks(project), cuda, names)] == expected


def test_a_cudnn_version_is_a_prefix_of_whole_numbers(project):
    stack = load_stacks(project)[1]
    assert [stack.takes_cudnn(v) for v in ("7.5", "7.5.1", "7.50", "7.6.5")] == [True, True, False, False]
