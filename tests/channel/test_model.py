"""Seeded random sequences of commands and accidents, against a simple model of what a channel must hold."""

import random
import re
import shutil

import pytest

from macgpu.channel import layout, open_channel
from macgpu.channel.storage.entries import LOST_REASON
from macgpu.channel.upkeep.verifying import verify
from support.channels import lose_catalogs, offered, public, run
from support.locks import add_lock
from support.packages import make_package

pytestmark = pytest.mark.slow


class World:
    """Each method whose name starts with `do_` acts on the channel, and says what must then be true."""

    def __init__(self, top, seed):
        self.random, self.top = random.Random(seed), top
        self.folder, self.mirror = top / "channel", top / "mirror"
        open_channel(self.folder, create=True)
        self.names = set()  # Every name that was ever published.
        self.yanked, self.patched, self.pruned = {}, {}, set()  # With the reason, and the spec.
        self.locks = {}  # {name: {revision: (version of six, our packages)}}
        self.frozen = set()  # The versions of six whose files are there.
        self.catalogs = []

    def run(self, *words, works=True):
        return run(*words, channel=self.folder, status=0 if works else 1)

    def pick(self, items):
        return self.random.choice(sorted(items))

    def package(self, name, content=b"original"):
        return make_package(self.top / "built", name, files={f"share/{name}": content})

    def do_publish(self):
        name = self.pick("abcde")
        self.run("publish", self.package(name))
        self.names.add(name)
        self.pruned.discard(name)

    def do_publish_other_bytes(self):
        name = self.pick(self.names)
        assert "name-taken" in self.run("publish", self.package(name, b"other"), works=False).stderr

    def do_yank(self):
        name = self.pick(self.names)
        self.yanked[name] = self.pick(["Slow", "Crashes"])
        self.run("yank", f"{name}-1.0-0", "--reason", self.yanked[name])

    def do_undo_yank(self):
        name = self.pick(self.yanked)
        self.run("yank", f"{name}-1.0-0", "--undo", works=name not in self.pruned)
        if name not in self.pruned:
            del self.yanked[name]

    def do_patch(self):
        name = self.pick(self.names - self.pruned)
        if self.patched.pop(name, None):
            self.run("patch", f"{name}-1.0-0", "--undo")
        else:
            self.patched[name] = f"six <{self.random.randint(10, 12)}"
            self.run("patch", f"{name}-1.0-0", "--depends", self.patched[name], "--reason", "API")

    def lock(self, name, content):
        revisions = self.locks.setdefault(name, {})
        if revisions.get(last := max(revisions, default=0)) != content:
            revisions[last + 1] = content

    def do_freeze(self):
        name, version = self.pick(["x", "y"]), self.pick("1234")
        ours = tuple(each for each in sorted(self.names - self.yanked.keys()) if self.random.random() < 0.3)
        paths = (f"osx-64/{each}-1.0-0.conda" for each in ours)
        add_lock(open_channel(self.folder), name, *paths, version=version, with_file=True)
        self.lock(name, (version, ours))
        self.frozen.add(version)

    def do_restore(self):
        revision = self.pick(self.locks[name := self.pick(self.locks)])
        works = self.yanked.keys().isdisjoint(self.locks[name][revision][1])
        self.run("lock", "restore", name, revision, works=works)
        if works:
            self.lock(name, self.locks[name][revision])

    def do_drop(self):
        revision = self.pick(self.locks[name := self.pick(self.locks)])
        if revision == max(self.locks[name]):
            self.run("lock", "drop", name)
            del self.locks[name]
        else:
            self.run("lock", "drop", name, revision)
            del self.locks[name][revision]

    def do_prune(self):
        self.run("prune")
        kept = [content for revisions in self.locks.values() for content in revisions.values()]
        self.pruned |= self.yanked.keys() - {name for _, ours in kept for name in ours}
        self.frozen &= {version for version, _ in kept}

    def do_damage_one_copy(self):
        before, path = public(self.folder), self.folder / self.pick(layout.CATALOGS)
        data = bytearray(path.read_bytes())
        data[self.random.randrange(len(data))] ^= 1
        path.write_bytes(self.pick([b"", bytes(data), self.pick(self.catalogs)]))
        (self.folder / self.pick([*layout.INDEXES, layout.PAGE])).unlink()
        self.run("verify", "--repair")
        assert public(self.folder) == before

    def do_lose_both_copies(self):
        lose_catalogs(self.folder)
        self.run("verify", "--repair")
        self.yanked = dict.fromkeys(self.yanked, LOST_REASON)
        self.locks = {name: {max(each): each[max(each)]} for name, each in self.locks.items()}
        self.catalogs = []
        shutil.rmtree(self.mirror, ignore_errors=True)  # It would rightly refuse a channel that knows less.

    def do_mirror(self):
        if self.mirror.exists():
            run("prune", channel=self.mirror)
        self.run("mirror", self.mirror)
        assert public(self.folder).items() <= public(self.mirror).items()
        lose_catalogs(self.folder)
        run("mirror", self.folder, channel=self.mirror)

    def check(self):
        channel = open_channel(self.folder)
        catalog = channel.catalog()
        assert [finding for finding in verify(channel) if finding.severity == "error"] == []
        assert {record["name"]: record["depends"] for record in offered(self.folder).values()} == {
            name: [self.patched[name]] if name in self.patched else []
            for name in self.names - self.yanked.keys()
        }
        assert {entry.name: entry.yank_reason for entry in catalog.published() if entry.yanked} == self.yanked
        assert {path.name[0] for path in self.folder.glob("osx-64/*.conda")} == self.names - self.pruned
        assert {path.name[4] for path in self.folder.glob("frozen/noarch/*.conda")} == self.frozen
        assert catalog.locks.keys() == self.locks.keys()
        for name, revisions in self.locks.items():
            assert [lock.revision for lock in catalog.revisions(name)] == sorted(revisions)
            version, ours = revisions[max(revisions)]
            pins = re.findall(r'"(\w+)==([\d.]+)=', (self.folder / layout.lock_path(name)).read_text())
            assert dict(pins) == {"six": version, **dict.fromkeys(ours, "1.0")}
        self.catalogs.append((self.folder / layout.CATALOG).read_bytes())

    def step(self):
        weights = {
            "publish": 6,
            "freeze": 6,
            "prune": 3,
            **dict.fromkeys(["publish_other_bytes", "yank"], 3 * bool(self.names)),
            "patch": 3 * bool(self.names - self.pruned),
            "undo_yank": 2 * bool(self.yanked),
            **dict.fromkeys(["restore", "drop"], 3 * bool(self.locks)),
            "damage_one_copy": 3 * bool(self.catalogs),
            "lose_both_copies": 1,
            "mirror": 0.7,
        }
        (action,) = self.random.choices(list(weights), list(weights.values()))
        print(action)  # pytest shows the sequence of a test that fails.
        getattr(self, f"do_{action}")()
        self.check()


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.optin) for seed in range(1, 10))])
def test_the_channel_agrees_with_the_model_after_every_step(tmp_path, seed):
    world = World(tmp_path, seed)
    for _ in range(80):
        world.step()
