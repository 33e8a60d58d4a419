"""Where conda's settings send a channel's name, and which of them keep conda from the channel.

conda has merged its files and variables already: these are pure functions over what it prints.

    settings = parse_conda(output of SHOW, output of SHOW_SOURCES)
    for obstacle in obstacles(settings, CHANNEL, wanted_url):
        message, fix = describe(obstacle)
"""

from __future__ import absolute_import, unicode_literals

import json
import re

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple, native, to_text, unquote
from macgpu_doctor.core.redaction import redact

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

CHANNEL = "macgpu"
FROZEN_CHANNEL = CHANNEL + "/frozen"

# The arguments that make a client print its settings.
SHOW = ("config", "--show", "--json")
SHOW_SOURCES = ("config", "--show-sources", "--json")
MICROMAMBA_SHOW = ("config", "list", "--sources", "--json")

# `values` are the settings in force. `sources` has what each file, or "envvars", says.
Settings = NamedTuple("Settings", [("values", "dict[str, Any]"), ("sources", "dict[str, dict[str, Any]]")])

# `urls` hold no password or token. `setting` decides them, and is empty if the name leads to the public host.
# A source is the path of a file, or the name of a variable.
Route = NamedTuple("Route", [("urls", "list[str]"), ("setting", str), ("sources", "list[str]")])

# A setting, as its sources spell it, that blocks `channel` or sends it elsewhere.
Obstacle = NamedTuple("Obstacle", [("channel", str), ("setting", str), ("sources", "list[str]")])

_PUBLIC_HOST = "https://conda.anaconda.invalid"  # micromamba does not print its default alias.
ALLOWLISTS = ("allowlist_channels", "whitelist_channels")
FINAL = ": #!final"  # After a setting's name, it makes conda ignore that setting in all stronger files.
_ADDRESS_SETTINGS = ("custom_multichannels", "custom_channels")
_FINAL_EFFECT = (
    "makes conda ignore the address of {0} in another file",
    "Remove the `#!final` from that line",
)
_ELSEWHERE = ("sends {0} to another address", "Remove that entry")
_NOT_ALLOWED = ("does not list {0}, so conda refuses it", "Add {0} to that list")
_OTHER_PLATFORM = ("leaves out osx-64, where the packages of {0} are", "Remove that setting")
_EFFECTS = {
    "allowlist_channels": _NOT_ALLOWED,
    "whitelist_channels": _NOT_ALLOWED,
    "denylist_channels": ("lists {0}, so conda refuses it", "Take {0} off that list"),
    "channel_alias": (
        "decides where {0} leads, because no file that conda reads gives {0} an address of its own",
        "Leave that setting as it is, and give {0} an entry under `custom_channels` in ~/.condarc",
    ),
    "offline": ("is on, so conda downloads nothing from {0}", "Turn that setting off"),
    "use_only_tar_bz2": ("is on, so conda does not see the .conda packages of {0}", "Turn that setting off"),
    "subdir": _OTHER_PLATFORM,
    "subdirs": _OTHER_PLATFORM,
}


def json_object(text):
    # type: (str) -> dict[str, Any] | None
    """conda may print a warning before or after it."""
    try:
        document = json.JSONDecoder().raw_decode(text, text.index("{"))[0]  # type: dict[str, Any]
    except ValueError:
        return None
    return document


def parse_conda(shown, shown_sources):
    # type: (str, str) -> Settings | None
    """None if conda printed no settings, as when one of its files is broken."""
    values, sources = json_object(shown), json_object(shown_sources) or {}
    if not values or "error" in values or "channel_alias" not in values:
        return None
    return Settings(values, {name: given for name, given in sources.items() if isinstance(given, dict)})


def parse_micromamba(shown):
    # type: (str) -> Settings | None
    document = json_object(shown)
    if document is None or "error" in document:
        return None
    settings = Settings({}, {})
    for setting, entry in document.items():
        if isinstance(entry, dict) and "value" in entry:
            settings.values[setting] = entry["value"]
            for source in entry.get("source") or []:
                settings.sources.setdefault(source, {})[setting] = entry["value"]
    return settings


def _url(channel):
    # type: (Any) -> str
    """One spelling of an address, without credentials. conda gives some in parts, and some as text."""
    if isinstance(channel, dict):
        path = "/".join(filter(None, (channel.get("location"), channel.get("name"))))
        channel = "{}://{}{}".format(channel.get("scheme"), "" if channel.get("location") else "/", path)
    url = redact(to_text(channel)).replace("://***@", "://").replace("/t/***", "")
    url = re.sub(r"/\.(?=/|\Z)", "", url)
    url = re.sub(r"\A[^/]+://[^/]*", lambda host: host.group().lower(), re.sub(r"\A/", "file:///", url))
    return to_text(unquote(native(re.sub(r"(?:/osx-64|/noarch)?/*\Z", "", url))))


def _is_under(url, parent):
    # type: (str, str) -> bool
    """conda compares these two without their schemes."""
    return (url.partition("://")[2] + "/").startswith(parent.partition("://")[2] + "/")


def _sources(settings, setting, test=bool):
    # type: (Settings, str, Callable[[Any], Any]) -> list[str]
    """The files and variables whose own value for `setting` passes `test`."""
    names = [name for name, given in settings.sources.items() if given.get(setting) and test(given[setting])]
    return ["CONDA_" + setting.upper() if name == "envvars" else name for name in sorted(names)]


def _custom_route(settings, name, key):
    # type: (Settings, str, str) -> Route
    """The route of `name` by the entry `key` of custom_channels, which is the name or its first parts."""
    entry = settings.values["custom_channels"][key]
    url = _url(entry) if isinstance(entry, dict) else _url(entry) + "/" + key
    urls, parent = [url + name[len(key) :]], url[: -len("/" + key)]
    sources = _sources(settings, "custom_channels", lambda given: key in given)
    if sources:
        in_force = _sources(settings, "custom_channels", lambda given: _url(given.get(key)) == parent)
        return Route(urls, "custom_channels", in_force or sources)
    # conda also makes such an entry for each member of a multichannel, `defaults` included.
    for setting in ("custom_multichannels", "default_channels"):
        sources = _sources(settings, setting, lambda given: key in json.dumps(given))
        if sources:
            return Route(urls, setting, sources)
    return Route(urls, "custom_channels", [])


def _named_route(settings, name):
    # type: (Settings, str) -> Route
    for setting in ("custom_multichannels", "mirrored_channels"):
        members = (settings.values.get(setting) or {}).get(name)
        if members is not None:
            sources = _sources(settings, setting, lambda given: name in given)
            return Route([_url(member) for member in members], setting, sources)
    keys = [key for key in settings.values.get("custom_channels") or {} if (name + "/").startswith(key + "/")]
    if keys:
        return _custom_route(settings, name, max(keys, key=len))
    alias = _url(settings.values.get("channel_alias") or _PUBLIC_HOST)
    return Route([alias + "/" + name], "channel_alias", _sources(settings, "channel_alias"))


def _migrated(settings, named):
    # type: (Settings, Route) -> Route
    """conda takes a URL under an address that has "migrated" for a name again."""
    url = named.urls[0] if named.urls else ""
    for name, parent in (settings.values.get("migrated_custom_channels") or {}).items():
        if _is_under(url, _url(parent) + "/" + name):
            moved = _named_route(settings, name + url.partition("/" + name)[2]).urls
            setting = "migrated_custom_channels"
            return named if moved == named.urls else Route(moved, setting, _sources(settings, setting))
    for parent in map(_url, settings.values.get("migrated_channel_aliases") or []):
        if _is_under(url, parent):
            rest = url.partition(parent.partition("://")[2])[2]
            moved, setting = [_url(settings.values["channel_alias"]) + rest], "migrated_channel_aliases"
            return named if moved == named.urls else Route(moved, setting, _sources(settings, setting))
    return named


def route(settings, name=CHANNEL):
    # type: (Settings, str) -> Route
    """Where `-c NAME` leads."""
    found = _migrated(settings, _named_route(settings, name))
    public = r"\w+://(?:[^/]+\.)?anaconda\.[a-z]+/{}\Z".format(re.escape(name))
    is_public = any(re.match(public, url) for url in found.urls) and not found.setting.startswith("migrated")
    return Route(found.urls, "", []) if is_public else found


def leads_to(settings, name, url):
    # type: (Settings, str, str) -> bool
    return set(route(settings, name).urls) == {_url(url)}


def _listed(settings, entries):
    # type: (Settings, list[str]) -> set[str]
    """The URLs in a list of channels, where each is a name, a URL or a folder."""
    urls = set()  # type: set[str]
    for entry in map(_url, entries):
        urls.update([entry] if "://" in entry else route(settings, entry).urls)
    return urls


def _blocks(settings, urls):
    # type: (Settings, set[str]) -> list[tuple[str, list[str]]]
    """Each setting that keeps conda from these URLs, with its sources."""
    values, found = settings.values, []
    allowed = [entry for setting in ALLOWLISTS for entry in values.get(setting) or []]
    if allowed and not urls <= _listed(settings, allowed):
        spellings = [(setting, _sources(settings, setting)) for setting in ALLOWLISTS]
        found += [spelling for spelling in spellings if spelling[1]] or spellings[:1]

    def denies(entries):
        # type: (list[str]) -> bool
        return bool(urls & _listed(settings, entries))

    if denies(values.get("denylist_channels") or []):
        found.append(("denylist_channels", _sources(settings, "denylist_channels", denies)))
    if values.get("offline") and not all(url.startswith("file:") for url in urls):
        found.append(("offline", _sources(settings, "offline")))
    if values.get("use_only_tar_bz2"):
        found.append(("use_only_tar_bz2", _sources(settings, "use_only_tar_bz2")))
    # Unless one of these is set, conda takes the machine's own platform, and that is no fault of a setting.
    for setting in ("subdir", "subdirs"):
        if "osx-64" not in (values.get(setting) or "") and _sources(settings, setting):
            found.append((setting, _sources(settings, setting)))
    return found


def lacks_platform(settings):
    # type: (Settings) -> bool
    """Whether conda looks for other packages than a Mac's. Only the sources tell if a setting is to blame."""
    return any("osx-64" not in settings.values.get(setting, ["osx-64"]) for setting in ("subdir", "subdirs"))


def _silencers(settings, name):
    # type: (Settings, str) -> list[Obstacle]
    """The `#!final` that explains why an address in one of the files is not among the settings in force.

    conda prints neither the mark nor the files' order. The marked file is one whose own entries are in force.
    """
    for setting in _ADDRESS_SETTINGS:
        in_force = set(settings.values.get(setting) or {})
        keys = {name} if setting == "custom_multichannels" else {name, name.partition("/")[0]}
        given = {
            source: set(each[setting] or {}) for source, each in settings.sources.items() if setting in each
        }
        if any(keys & entries for entries in given.values()) and not keys & in_force:
            return [
                Obstacle(name, setting + FINAL, sorted(each for each in given if given[each] <= in_force))
            ]
    return []


def obstacles(settings, name=CHANNEL, wanted_url=None):
    # type: (Settings, str, str | None) -> list[Obstacle]
    """What blocks the channel `name`, and, given `wanted_url`, what sends it to any other address.

    The `setting` of an obstacle is empty if no setting gives the name an address.
    """
    found = route(settings, name)
    if wanted_url is None:
        elsewhere = _silencers(settings, name) if found.setting in ("", "channel_alias") else []
    elif not leads_to(settings, name, wanted_url):
        elsewhere = _silencers(settings, name) or [Obstacle(name, found.setting, found.sources)]
    else:
        elsewhere = []
    return elsewhere + [Obstacle(name, *block) for block in _blocks(settings, set(found.urls))]


def describe(obstacle):
    # type: (Obstacle) -> tuple[str, str]
    """The cause and the fix."""
    channel = "`{}`".format(obstacle.channel)
    if not obstacle.setting:
        message = "None of conda's settings gives {} an address, so it leads to conda's public host."
        fix = "Put `custom_multichannels: {{{}: [ITS-URL]}}` in a file that conda reads, such as ~/.condarc."
        return message.format(channel), fix.format(obstacle.channel)
    words = _FINAL_EFFECT if obstacle.setting.endswith(FINAL) else _EFFECTS.get(obstacle.setting, _ELSEWHERE)
    effect, action = (text.format(channel) for text in words)
    where = " and ".join(obstacle.sources) or "conda's settings"
    message = "`{}` in {} {}.".format(obstacle.setting, where, effect)
    return message, action + ". `conda config --show-sources` shows each file's settings."
