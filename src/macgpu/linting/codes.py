"""The codes of `macgpu lint`."""

from macgpu.findings import CodeTable

CODES = CodeTable(
    ("flow-list", "error", "conda-build takes `key: [value]` for a selector, and silently drops the line."),
    ("unreadable-stack", "error", "A stack file cannot be parsed, or a value has the wrong form."),
    (
        "unknown-stack-key",
        "error",
        "A stack file has a key that would have no effect, usually a misspelling.",
    ),
    ("no-recipe-for-version", "error", "A stack asks for a release that no recipe makes for it."),
    ("wrong-target", "error", "`target_platform` is not osx-64."),
    ("unreadable-recipe", "error", "`meta.yaml` is missing, or cannot be parsed or rendered."),
    ("unused-recipe", "warning", "Every stack skips the recipe."),
    (
        "clashing-recipes",
        "error or warning",
        "Two builds make one file name, or recipes depend on each other.",
    ),
    ("build-number-not-in-string", "error", "A higher build number would not change the file's name."),
    ("pin-off-stack", "error", "The CUDA or cuDNN pin is not the stack's."),
    ("cpu-package-not-excluded", "error", "A framework has no `run_constrained` against its CPU package."),
    ("helper-not-linked", "error", "A script imports a helper that plain conda-build would not find."),
    ("imports-macgpu", "error", "A script imports macgpu, which plain conda-build does not have."),
    ("conda-compiler", "error", "The recipe uses `compiler()`, but nvcc accepts only Apple's clang."),
    ("march-native", "error", "`-march=native` makes a package crash on a CPU older than the builder's."),
    ("dyld-variable", "error", "System Integrity Protection drops `DYLD_*` variables."),
    ("windows-text", "warning", "A shell script has CRLF or a byte order mark."),
    ("smithy-lint", "error", "conda-smithy's recipe lint has an error."),
    ("smithy-hint", "warning", "conda-smithy's recipe lint has a hint."),
    ("smithy-failed", "error", "conda-smithy crashed on the recipe."),
)
