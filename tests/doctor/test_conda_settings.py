"""The judgement of conda's settings, against what real condas then do with `-c macgpu`."""

import json

import pytest
import yaml

from macgpu_doctor.core import conda_settings
from macgpu_doctor.core.conda_settings import FROZEN_CHANNEL, Obstacle, describe, obstacles, route
from support.clients import Client
from support.loopback import serve_folder
from support.packages import stub_channel

OURS = {"custom_channels": {"macgpu": "{ours}"}}

# (~/.condarc, the file that $CONDARC names, variables, the setting at fault, its source)
CASES = {
    "sound": (OURS, {}, {}, None, None),
    "allowed by name": (OURS, {"whitelist_channels": ["macgpu"]}, {}, None, None),
    "allowed by URL": (OURS, {"whitelist_channels": ["{ours}/macgpu/"]}, {}, None, None),
    "not allowed": (OURS, {"whitelist_channels": ["conda-forge"]}, {}, "whitelist_channels", "other"),
    "allowed elsewhere": (
        OURS | {"whitelist_channels": ["{rival}/macgpu"]},
        {},
        {},
        "whitelist_channels",
        "home",
    ),
    "allowlist variable": (OURS, {}, {"CONDA_ALLOWLIST_CHANNELS": "a,b"}, "allowlist_channels", "variable"),
    "denied": (
        OURS | {"denylist_channels": ["defaults"]},
        {"denylist_channels": ["{ours}/macgpu"]},
        {},
        "denylist_channels",
        "other",
    ),
    "offline": (OURS, {}, {"CONDA_OFFLINE": "true"}, "offline", "variable"),
    "only tar.bz2": (OURS, {"use_only_tar_bz2": True}, {}, "use_only_tar_bz2", "other"),
    "another platform": (OURS, {}, {"CONDA_SUBDIR": "osx-arm64"}, "subdir", "variable"),
    "other platforms": (OURS, {"subdirs": ["linux-64", "noarch"]}, {}, "subdirs", "other"),
    "a stronger entry": (OURS, {"custom_channels": {"macgpu": "{rival}"}}, {}, "custom_channels", "other"),
    "a weaker entry": ({"custom_channels": {"macgpu": "{rival}"}}, OURS, {}, None, None),
    "a multichannel": (
        {"custom_multichannels": {"macgpu": ["{rival}/macgpu"]}},
        OURS,
        {},
        "custom_multichannels",
        "home",
    ),
    "a member of defaults": ({"default_channels": ["{rival}/macgpu"]}, {}, {}, "default_channels", "home"),
    "the alias": ({}, {}, {"CONDA_CHANNEL_ALIAS": "{rival}"}, "channel_alias", "variable"),
    "a migrated alias": (
        OURS,
        {"migrated_channel_aliases": ["{ours}"]},
        {"CONDA_CHANNEL_ALIAS": "{rival}"},
        "migrated_channel_aliases",
        "other",
    ),
    "a migrated channel": (
        {"custom_multichannels": {"macgpu": ["{ours}/lab"]}, "custom_channels": {"lab": "{rival}"}},
        {"migrated_custom_channels": {"lab": "{ours}"}},
        {},
        "migrated_custom_channels",
        "other",
    ),
    "migrated to here": (OURS, {"migrated_custom_channels": {"macgpu": "{rival}"}}, {}, None, None),
}
UNKNOWN_TO_4_9 = ("allowlist variable", "denied")
USUAL = [("conda", "denied"), ("conda-4.9", "not allowed")]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Two servers with the same channels, where only the package's version tells which is ours."""
    ours, rival = (tmp_path_factory.mktemp(name) for name in ("ours", "rival"))
    for folder, version in ((ours, "1.0"), (rival, "2.0")):
        for name in ("macgpu", "lab"):
            stub_channel(folder / name, {"marker": version})
    with serve_folder(ours) as first, serve_folder(rival) as second:
        yield {"ours": f"http://{first}", "rival": f"http://{second}"}


def ask(client):
    shown = (client.run(*words).stdout for words in (conda_settings.SHOW, conda_settings.SHOW_SOURCES))
    return conda_settings.parse_conda(*shown)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "case"),
    [
        pytest.param(kind, case, marks=() if (kind, case) in USUAL else pytest.mark.optin)
        for kind in ("conda", "conda-4.9")
        for case in CASES
        if kind == "conda" or case not in UNKNOWN_TO_4_9
    ],
)
def test_an_obstacle_is_named_exactly_when_conda_misses_the_channel(tmp_path, servers, kind, case):
    filled = json.dumps(CASES[case]).replace("{ours}", servers["ours"]).replace("{rival}", servers["rival"])
    home, other, variables, setting, source = json.loads(filled)
    client, files = Client(tmp_path, kind), {"home": tmp_path / ".condarc", "other": tmp_path / "my lab.yml"}
    files["home"].write_text(yaml.safe_dump(home))
    files["other"].write_text(yaml.safe_dump(other))
    client.env |= {"CONDARC": str(files["other"]), **variables}
    if "default_channels" in home:
        del client.env["CONDA_DEFAULT_CHANNELS"]
    wanted = servers["ours"] + ("/lab" if case == "a migrated channel" else "/macgpu")

    settings = ask(client)
    named = [str(files.get(source, f"CONDA_{str(setting).upper()}"))]
    assert obstacles(settings, "macgpu", wanted) == ([Obstacle("macgpu", setting, named)] if setting else [])
    assert all(url.startswith(tuple(servers.values())) for url in route(settings).urls)
    answer = client.run("search", "--json", "--override-channels", "-c", "macgpu", "marker", check=False)
    versions = [record["version"] for record in json.loads(answer.stdout).get("marker", [])]
    assert (versions == ["1.0"]) == (setting is None), answer.stdout


def shown(**values):
    """Settings that all come from ~/.condarc, with addresses as text."""
    return conda_settings.Settings(values, {"~/.condarc": values})


@pytest.mark.parametrize(
    ("entry", "is_ours"),
    [
        ("macgpu", True),
        ("macgpu/osx-64", True),
        ("https://HOST.example/t/<TOKEN>/my%20lab/macgpu/", True),
        ("https://ana:s3cret@host.example/my lab/macgpu/noarch", True),
        ("http://host.example/my lab/macgpu", False),
        ("https://host.example/my lab", False),
        ("MacGPU", False),
        (FROZEN_CHANNEL, False),
    ],
)
def test_a_list_may_spell_the_channel_in_several_ways(entry, is_ours):
    ours = {"custom_channels": {"macgpu": "https://u:p@host.example/t/s3cret/my lab"}}
    assert bool(obstacles(shown(allowlist_channels=[entry], **ours))) != is_ours
    assert bool(obstacles(shown(denylist_channels=[entry], **ours))) == is_ours


def test_a_route_holds_no_secret_and_leads_on_to_the_frozen_channel():
    settings = shown(custom_channels={"macgpu": "https://ana:s3cret@host.example/t/t0ken"})
    assert route(settings) == (["https://host.example/macgpu"], "custom_channels", ["~/.condarc"])
    assert route(settings, FROZEN_CHANNEL).urls == ["https://host.example/macgpu/frozen"]


def test_a_multichannel_does_not_lead_on_to_the_frozen_channel():
    settings = shown(custom_multichannels={"macgpu": ["/Volumes/USB stick/channel"]}, offline=True)
    assert obstacles(settings, "macgpu", "file:///Volumes/USB%20stick/channel") == []
    obstacle = obstacles(settings, FROZEN_CHANNEL, "file:///Volumes/USB%20stick/channel/frozen")[0]
    message, fix = describe(obstacle)
    assert "public host" in message and "{macgpu/frozen: [ITS-URL]}" in fix


def test_the_words_name_the_setting_and_its_sources():
    message, fix = describe(Obstacle("macgpu", "allowlist_channels", ["/etc/conda/condarc", "~/.condarc"]))
    assert message.startswith(
        "`allowlist_channels` in /etc/conda/condarc and ~/.condarc does not list `macgpu`"
    )
    assert fix.startswith("Add `macgpu` to that list.")


@pytest.mark.parametrize(
    "text", ["", "usage: conda", "{", "{}", '{"error": "LoadError", "channel_alias": 1}']
)
def test_an_answer_without_settings_is_unknown(text):
    assert conda_settings.parse_conda(text, text) is None


@pytest.mark.parametrize("alias", [{}, {"channel_alias": "https://mirror.example"}])
def test_a_final_setting_that_hides_the_address_is_blamed_and_not_the_alias(alias):
    company = {"custom_channels": {"lab": "https://lab.example"}, **alias}
    sources = {"/etc/conda/condarc": company, "macgpu.yml": {"custom_channels": {"macgpu": "https://h"}}}
    for wanted in (None, "https://h/macgpu"):
        (obstacle,) = obstacles(conda_settings.Settings(company, sources), "macgpu", wanted)
        message, fix = describe(obstacle)
        assert message.startswith("`custom_channels: #!final` in /etc/conda/condarc makes conda ignore")
        assert fix.startswith("Remove the `#!final`")
