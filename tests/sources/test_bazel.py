"""Reading a workspace's downloads, in the forms that TensorFlow 1.12's files have."""

import pytest

from macgpu.building.recipes import Recipe, render
from macgpu.building.stacks import load_stacks
from macgpu.project import Project
from macgpu.sources.bazel import read_downloads
from support.cli import REPOSITORY

A, B, C, D, E = (letter * 64 for letter in "abcde")

TREE = {
    "WORKSPACE": f"""
workspace(name = "example")
http_archive(name = "rules", sha256 = "{A}", urls = ["http://mirror.test/r.tgz", "http://origin.test/r.tgz"])
load("@rules//closure:defs.bzl", "closure_repositories")
closure_repositories()
load("//main:workspace.bzl", "check_version", "declare")
check_version("0.15.0")
declare()
new_http_archive(name = "model_v1", sha256 = "{E}", url = "http://origin.test/model.zip")
""",
    "main/workspace.bzl": f"""
load("//third_party:repo.bzl", "our_archive", "toolchain_configure", "python_configure")
load("//third_party/icu:workspace.bzl", icu = "repo")
load("@rules//closure:defs.bzl", "filegroup_external", "java_import_external")

def check_version(oldest):
    if "bazel_version" not in dir(native):
        fail("Too old: \\d")
    for i in range(len(native.bazel_version)):
        return tuple([int(n) for n in native.bazel_version[:i].split(".")])

def clean(label):
    return str(Label(label))

def never_called():
    our_archive(name = "never", sha256 = "{E}", urls = ["http://origin.test/never.zip"])

def declare(prefix = ""):
    python_configure(name = "local_python")
    toolchain_configure(name = "local_clang")
    icu()
    if prefix:
        never_called()
    URLS = [
        "http://mirror.test/v3.6.0.tar.gz",
        # "http://origin.test/commented-out.tar.gz",
    ]
    for name in ["protobuf", "protobuf_cc"]:
        our_archive(name = name, sha256 = "{B}", urls = URLS, build_file = clean("//:BUILD"))
    filegroup_external(name = "licence", sha256_urls = {{"{D}": ["http://origin.test/license.txt"]}})
    java_import_external(name = "junit", jar_sha256 = "{E}", jar_urls = ["http://origin.test/junit.jar"])
    native.bind(name = "zlib", actual = "@zlib//:zlib")
""",
    "third_party/icu/workspace.bzl": f"""
load(":version.bzl", "VERSION")
load("//third_party:repo.bzl", "our_archive")
def repo():
    our_archive(name = "icu", sha256 = "{C}", urls = ["http://origin.test/release-%s.tar.gz" % VERSION])
""",
    "third_party/icu/version.bzl": 'VERSION = "62.1".replace(".", "-")',
    "third_party/repo.bzl": """
def _archive(ctx):
    ctx.download_and_extract(ctx.attr.urls, "", ctx.attr.sha256)
def _clang(ctx):
    _archive(ctx)
def _python(ctx):
    ctx.file("BUILD")
our_archive = repository_rule(implementation = _archive, attrs = {"urls": attr.string_list()})
toolchain_configure = repository_rule(_clang)
python_configure = repository_rule(implementation = _python)
""",
}


def read(folder, files, encode=str.encode):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(text))
    return read_downloads(Recipe(folder, {"extra": {"macgpu-bazel-unused": ["model_*"]}}, "10.0"), folder)


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_the_downloads_are_those_of_the_rules_that_are_called(tmp_path, encode):
    wanted, report = read(tmp_path, TREE, encode)
    assert [(file.name, file.sha256, file.file_name) for file in wanted] == [
        ("@rules", A, "r.tgz"),
        ("@icu", C, "release-62-1.tar.gz"),
        ("@protobuf", B, "v3.6.0.tar.gz"),
        ("@licence", D, "license.txt"),
        ("@junit", E, "junit.jar"),
    ]
    assert wanted[0].urls == ["http://mirror.test/r.tgz", "http://origin.test/r.tgz"]
    assert wanted[1].pinned_in.startswith("third_party/icu/workspace.bzl")
    assert [(source.name, source.state) for source in report.sources] == [("@model_v1", "unused")]
    unchecked = [finding.subject.split(": ")[1] for finding in report.findings]
    assert unchecked == ["closure_repositories()", "@local_clang"]


@pytest.mark.parametrize(
    "text",
    [
        'get(url = "http://a.test/{v}.zip".format(v = 1), sha256 = H)',
        'get(urls = [host + "/1.zip" for host in ["http://a.test"]], sha256 = H.upper())',
        'def f(name, **rest):\n  get(name = name, **rest)\nf("x", url = "http://a.test/1.zip", sha256 = H)',
        'T = {"1": H}\nfor v, h in T.items():\n  get(url = "http://a.test/%s.zip" % (v,), sha256 = h)',
        'if not native.existing_rule("x"):\n  get(url = "http://a.test/1.zip", sha256 = H)',
        'def f():\n  if native.existing_rule("x"):\n    return\n  get(url = U, sha256 = H)\nf()',
        "def f():\n  get(url = U, sha256 = H)\n  f()\nf()",
        'urls = []\nurls.append(U[:-4])\nurls[0:0]\nget(urls = [urls[0] + ".zip"], sha256 = H)',
        "unknown() and get(url = U, sha256 = H)",
    ],
)
def test_an_address_is_worked_out(tmp_path, text):
    (file,), report = read(tmp_path, {"WORKSPACE": f'H = "{A}"\nU = "http://a.test/1.zip"\n{text}\n'})
    assert (list(file.urls), file.sha256, report.findings) == (["http://a.test/1.zip"], A, [])


def test_a_file_is_named_as_bazel_will_look_for_it(tmp_path):
    text = f'get(url = "http://a.test/tarball/v1?x=1", type = "tar.gz", sha256 = "{A}")'
    assert read(tmp_path, {"WORKSPACE": text})[0][0].file_name == "v1.tar.gz"


@pytest.mark.parametrize(
    "text, reason",
    [
        ('get(name = "x", url = "http://a.test/1.zip")', "No sha256"),
        ('get(name = "x", urls = mirrors("1.zip"), sha256 = H)', "address could not be worked out"),
        ('u = "a"\nif unknown():\n  u = "b"\nget(url = u, sha256 = H)', "address could not be worked out"),
        ('get(name = "x", **settings())', "address could not be worked out"),
        ('git_repository(name = "x", remote = "http://a.test/x.git")', "http://a.test/x.git"),
        ('load("//:made_later.bzl", "f")', "No such file"),
        ('load("//../../outside.bzl", "f")', "No such file"),
        ("f = pick()\nf()", "an expression in WORKSPACE"),
        ("get(", "It cannot be read"),
    ],
)
def test_what_cannot_be_worked_out_is_unchecked_and_never_guessed(tmp_path, text, reason):
    (tmp_path / "outside.bzl").write_text("f = 1")
    wanted, report = read(tmp_path / "a/b", {"WORKSPACE": f'H = "{A}"\n{text}\n'})
    (finding,) = report.findings
    assert (wanted, finding.code) == ([], "unchecked") and reason in finding.message


def test_tensorflows_recipe_skips_the_archives_for_java_ngraph_and_xla_and_no_others(tmp_path):
    unused = ["junit", "org_hamcrest_core", "com_google_testing_compile", "com_google_truth", "llvm", "tbb"]
    unused += ["org_checkerframework_qual", "com_squareup_javapoet", "nlohmann_json_lib", "ngraph_tf"]
    needed = ["com_google_absl", "eigen_archive", "org_python_license"]
    rule = 'http_archive(name = "{0}", sha256 = "{1}", url = "http://origin.test/{0}.zip")\n'
    (tmp_path / "WORKSPACE").write_text("".join(rule.format(name, A) for name in [*unused, *needed]))
    (stack,) = (stack for stack in load_stacks(Project(REPOSITORY)) if stack.name == "default")

    wanted, _ = read_downloads(render(REPOSITORY / "recipes/tensorflow", stack, {}, "osx-64"), tmp_path)

    assert [file.name for file in wanted] == [f"@{name}" for name in needed]
