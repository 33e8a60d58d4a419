"""Failures of a recipe's build that are not the source's fault."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.explain.causes.cause import Cause, says

CAUSES = [
    Cause(
        "recipe-unsolvable",
        "conda-build cannot make one of the recipe's environments",
        [
            r"unsatisfiable dependencies for platform [a-z]{3,7}-(?:64|arm64|aarch64): \{",
            r"packages are not available from current channels: - [a-z_]",
        ],
        says(
            "The channels lack a package that the recipe needs, or have no build of it that fits the rest.",
            "Correct the package's name or pin, in meta.yaml or in the stack's file. Check that "
            "conda-forge is "
            "among the channels, and that a mirror of it has the package. `macgpu sources` solves each "
            "environment without a Mac.",
        ),
        "conda-build's own messages",
        needs=["conda_build"],
    ),
    Cause(
        "link-check-crashed",
        "conda-build's link check crashes on a broken link in macOS",
        [r"no such file or directory: [^:]{1,400}?\.tbd\b"],
        says(
            "After the compile, conda-build opens every .tbd file among the system's libraries, and on this "
            "Mac one is a link to nothing. The package is not at fault.",
            'Under build: in meta.yaml, set overlinking_ignore_patterns to "*"; `macgpu audit` checks the '
            "links. The compiled recipes keep their compile, so the next build does not repeat it.",
        ),
        "conda/conda-build#4064",
        needs=["conda_build"],
    ),
    Cause(
        "disk-full",
        "The disk filled up during the build",
        [r"no space left on device"],
        says(
            "Each compile is kept, so that the next build can continue from it, and earlier ones may fill "
            "much "
            "of the disk.",
            "Free some space, and run `macgpu build` again, which continues where it stopped. `macgpu clean` "
            "shows the size of the kept compiles and deletes them, at the cost of compiling again.",
        ),
        "the system's own message",
        needs=["our_recipe"],
    ),
    Cause(
        "compiler-killed",
        "The compiler was killed",
        [
            r"unable to execute command: killed",
            r"died due to signal 9",
            r"failed:? \(killed\)",
            r"\.o\] killed",
        ],
        says(
            "Most likely the Mac ran out of memory: one run of nvcc can take several GiB.",
            "Build again with fewer jobs: set MACGPU_JOBS=2 for macgpu's recipes, which continue where they "
            "stopped. In a build by hand, use MAX_JOBS or --jobs.",
        ),
        "the messages of clang, nvcc, make and Bazel",
        needs=["ours"],
        unless=["other_system"],
    ),
]
