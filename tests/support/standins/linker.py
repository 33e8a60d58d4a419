"""Apple's linker, as distutils calls it for an extension."""

from pathlib import Path

from support.standins.machine import install_name, link, require


def main(*words):
    def values(option):
        return [word.removeprefix(option) for word in words if word.startswith(option)]

    needs = []
    for name in values("-l"):
        found = [path for folder in values("-L") if (path := Path(folder, f"lib{name}.dylib")).exists()]
        require(found, f"ld: library not found for -l{name}")
        needs.append(install_name(found[0]))
    target = Path(words[words.index("-o") + 1])
    objects = [str(Path(word).absolute()) for word in words if word.endswith(".o")]
    lookup = ["-undefined", "dynamic_lookup"] * ("dynamic_lookup" in words)
    target.write_bytes(
        link(target, objects, kind="bundle", needs=needs, rpaths=values("-Wl,-rpath,"), flags=lookup)
    )
