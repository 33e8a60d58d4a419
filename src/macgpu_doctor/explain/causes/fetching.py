"""Failures of conda, micromamba, pixi and curl on the way to a channel: the network, TLS and HTTP."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.explain.causes.cause import INSTALL, Advice, Cause, Seen, either, says  # noqa: F401
from macgpu_doctor.explain.causes.wordings import http_status

_CLIENTS = "the clients' own messages"
_CONNECT = "Both {} and `macgpu connect ADDRESS` test the address and the token.".format(INSTALL)
_ASK_OWNER = "Ask the channel's owner"
# The reasons that a client gives for a connection that it could not make. Each hides the vaguer ones.
_UNREACHABLE = ["channel-unreachable"]
_UNTRUSTED = _UNREACHABLE + ["certificate-untrusted"]


def _unreachable(seen):
    # type: (Seen) -> Advice
    check = "Check the address and its port, and that the server (`macgpu serve`) is running. "
    if "refused" in seen:
        return Advice(
            "The connection was refused: the server is down, or the port is wrong. If a proxy is set, it "
            "may be the proxy that is down.",
            check + _CONNECT,
        )
    if "silent" in seen:
        return Advice(
            "The server does not answer in time, or there is no route to it.",
            "Check the network, the VPN and any firewall. " + check + _CONNECT,
        )
    if "closed" in seen:
        scheme = Advice("The server uses https, but the address says http.", "Write https:// in the address.")
        network = Advice("The server, a proxy or the network cut the connection.", "Try again. " + _CONNECT)
        causes = (network, scheme) if "https_used" in seen else (scheme, network)
        return either("The connection ends without an answer.", *causes)
    return Advice(
        "The client got no answer, and does not say why. The server may be down, its name may be unknown on "
        "this network, its certificate may have been refused, or its port may not use https.",
        "Run {} or `curl ADDRESS`, which give the reason.".format(INSTALL),
    )


def _proxy(seen):
    # type: (Seen) -> Advice
    where = "proxy_servers in .condarc, or in http_proxy and https_proxy"
    if "login" in seen:
        return Advice(
            "The proxy wants a name and a password.",
            "Give its address as http://NAME:PASSWORD@HOST:PORT in {}.".format(where),
        )
    return Advice(
        "The request goes through a proxy, which is down, unknown on this network, or will not pass it on.",
        "Correct the proxy's address and login in {}, and look at the Mac's own Network settings. For a "
        "channel on your own network, put its host in no_proxy.".format(where),
    )


def _untrusted(seen):
    # type: (Seen) -> Advice
    own = Advice(
        "The certificate was made by the server's owner, or by a proxy that inspects TLS.",
        "Get the certificate from its owner, and run {} with `--cert FILE`, which also makes conda trust it. "
        "Or add the certificate to a copy of conda's ssl/cacert.pem, and name that copy with `conda config "
        "--set ssl_verify FILE`, or for other programs in SSL_CERT_FILE. Do not turn the check off.".format(
            INSTALL
        ),
    )
    if "own" in seen:
        return Advice("The server's certificate is self-signed. " + own.message, own.fix)
    if "for_pixi" in seen:
        return Advice(
            "The server uses an authority's certificate as its own, as a plain `openssl req -x509` makes. "
            "pixi refuses that even when it is trusted.",
            _ASK_OWNER + " for a certificate made with `-addext basicConstraints=CA:FALSE`, and name it in "
            "SSL_CERT_FILE.",
        )
    roots = Advice(
        "The client's root certificates are old or missing, or the Mac's date or the certificate's is wrong.",
        "Check the date, and run `conda update -n base ca-certificates certifi`. With python.org's Python, "
        "run its Install Certificates.command.",
    )
    causes = (own, roots) if "our_channel" in seen else (roots, own)
    return either("The client does not trust the server's certificate.", *causes)


def _out_of_date(seen):
    # type: (Seen) -> Advice
    clock = Advice("This Mac's clock is wrong, as after a flat battery.", "Set the date and time.")
    if "early" in seen:
        dated = Advice("The certificate is dated in the future.", "Ask the server's owner for another.")
        return either("The server's certificate is not valid yet.", clock, dated)
    expired = Advice(
        "The server's own certificate has expired.",
        "Ask its owner for a new certificate.",
    )
    roots = Advice(
        "The client trusts a root certificate that has expired, as High Sierra's curl and git do since 2021.",
        "Use conda's curl and git, which have newer ones: `conda install curl git ca-certificates`.",
    )
    causes = (expired, roots) if "conda_fetch_failed" in seen or "our_channel" in seen else (roots, expired)
    return either("A certificate has expired.", causes[0], causes[1], clock)


def _refuses_login(seen):
    # type: (Seen) -> Advice
    token = Advice(
        "The token is missing, mistyped, expired or revoked, or the client cannot read .netrc.",
        _ASK_OWNER + " for a new token, and enter it in " + INSTALL + ". With curl, use --netrc.",
    )
    if seen["status"] != "403":
        return Advice("The server answers 401, and wants a login. " + token.message, token.fix)
    barred = Advice(
        "The server or a proxy blocks this address or this network, or the server cannot read the file.",
        _ASK_OWNER + " to look at the server's rules, and to run `macgpu verify`.",
    )
    return either("The server answers 403, and refuses the request.", token, barred)


def _file_missing(seen):
    # type: (Seen) -> Advice
    gone = Advice(
        "The file was removed from the server, and the client's copy of the index, or a lock file, still "
        "names it.",
        "Run `conda clean --index-cache`, and try again. If that fails, the channel's owner can run `macgpu "
        "verify`.",
    )
    if "package" in seen:
        return Advice("The server answers 404 for a package. " + gone.message, gone.fix)
    address = Advice("The address is wrong.", "Check the address. A channel of `macgpu serve` is at /macgpu.")
    return either("The server answers 404.", address, gone)


def _not_allowed(seen):
    # type: (Seen) -> Advice
    setting = seen["list"].lower() + "_channels"
    change = "Take the channel out of" if setting.startswith("deny") else "Add the channel's address to"
    return Advice(
        "conda refuses the channel because of its own setting {}, and never asks the server.".format(setting),
        "{} {}. `conda config --show-sources` names the file that sets it.".format(change, setting),
    )


CAUSES = [
    Cause(
        "channel-unreachable",
        "The server cannot be reached",
        [
            r"connection (?P<refused>refused)",
            r"could(?:n't| not) connect to (?P<refused>server)",
            r"timed (?P<silent>out)",
            r"timeout was (?P<silent>reached)",
            r"no (?P<silent>route) to host",
            r"network is (?P<silent>unreachable|down)",
            r"remote end (?P<closed>closed) connection",
            r"empty (?P<closed>reply) from server",
            r"connection (?P<closed>closed before message|reset by peer|aborted)",
            r"connection (?P<closed>broken): (?:incompleteread|oserror|connectionreset)",
            r"http (?:000 connection failed|none none)",
            r"error sending request for url",
            r"download error \(\d\d?\)",
        ],
        _unreachable,
        _CLIENTS,
        needs=["fetch_failed"],
    ),
    Cause(
        "host-unknown",
        "The server's name is unknown",
        [
            r"nodename nor servname provided",
            r"name or service not known",
            r"temporary failure in name resolution",
            r"could(?:n't| not) resolve host",
            r"failed to lookup address information",
            r"nameresolutionerror",
        ],
        says(
            "The host's name does not resolve: it is mistyped, this Mac is offline, or the name is known "
            "only on another network. If a proxy is set, the name may be the proxy's.",
            "Check the address, the network and the VPN. " + _CONNECT,
        ),
        _CLIENTS,
        needs=["fetch_failed"],
        hides=_UNREACHABLE,
    ),
    Cause(
        "proxy-failed",
        "The proxy does not pass the request on",
        [
            r"407 proxy authentication (?P<login>required)",
            r"tunnel failed, response (?P<login>407)",
            r"received http code (?P<login>407) from proxy",
            r"proxy (?P<login>username):",
        ]
        + http_status("(?P<login>407)")
        + [
            r"error in your proxy configuration",
            r"proxyerror\((?:cannot|unable to) connect to proxy",
            r"could(?:n't| not) resolve proxy",
            r"over proxy [\w.-]{1,100} after",
            r"connect tunnel failed",
            r"from proxy after connect",
            r"tunnel error: ",
        ],
        _proxy,
        _CLIENTS,
        needs=["fetch_failed"],
        hides=_UNREACHABLE + ["host-unknown"],
    ),
    Cause(
        "https-not-spoken",
        "The server does not use https",
        [
            r"wrong version number",
            r"corrupt message of type invalidcontenttype",
            r"ssl(?:: |23_get_server_hello:)unknown_?protocol",
            r"record layer failure",
        ],
        says(
            "The address says https, and that port answers in plain http, as `macgpu serve` does without "
            "--cert. A proxy whose own address is given as https does the same.",
            "Write http:// in the address, or start the server with --cert and --key.",
        ),
        _CLIENTS,
        needs=["fetch_failed"],
        hides=_UNTRUSTED,
    ),
    Cause(
        "certificate-untrusted",
        "The server's certificate is not trusted",
        [
            r"caused(?P<for_pixi>asendentity)",
            r": self-?(?P<own>signed) certificate",
            r"unable to get local issuer certificate",
            r"invalid peer certificate",
            r"certificate verify failed",
            r"ssl certificate problem",
            r"ssl peer certificate or ssh remote key was not ok",
            r"condasslerror: encountered an ssl error",
        ],
        _untrusted,
        _CLIENTS,
        hides=_UNREACHABLE,
    ),
    Cause(
        "certificate-out-of-date",
        "A certificate has expired, or is not valid yet",
        [
            r": certificate (?:is )?not (?P<early>yet valid|valid yet)",
            r"invalid peer certificate: (?P<early>notvalidyet)",
            r": certificate (?:has )?expired",
            r"invalid peer certificate: expired",
        ],
        _out_of_date,
        _CLIENTS,
        hides=_UNTRUSTED,
    ),
    Cause(
        "certificate-for-other-host",
        "The server's certificate is for another name",
        [
            r"mismatch, certificate is not valid for",
            r"certificateerror\(hostname [\w.:-]{1,100} doesn't match",
            r"no alternative certificate subject name matches",
            r"certificate subject name .{1,100}? does not match target host",
            r"invalid peer certificate: (?:certificate )?not valid for name",
        ],
        says(
            "The host in the address is not among the names in the server's certificate.",
            "Use the name that the certificate was made for. Or ask the server's owner for one whose "
            "subjectAltName has this name or IP address.",
        ),
        _CLIENTS,
        hides=_UNTRUSTED,
    ),
    Cause(
        "certificate-file-missing",
        "The file of trusted certificates is missing",
        [
            r"ssl_verify value .{1,400}? must be a boolean",
            r"ssl_verify does not contain a valid file path",
            r"error setting certificate (?:file|verify locations)",
            r"could not find a suitable tls ca certificate bundle",
        ],
        says(
            "A setting names a file of certificates that is not there.",
            "Correct or remove ssl_verify (`conda config --show-sources` names its file), "
            "REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE or SSL_CERT_FILE.",
        ),
        _CLIENTS,
        hides=_UNTRUSTED,
    ),
    Cause(
        "certificate-path-built-in",
        "micromamba looks for certificates in a folder that does not exist",
        [r"problem with the ssl ca cert \(path\? access rights\?\)"],
        says(
            "The file of trusted certificates is missing. When `-f` is given a URL, micromamba ignores "
            "ssl_verify and looks for that file at a path that exists only where micromamba was built.",
            "Run " + INSTALL + ", which does not have this fault. Or download the environment file with "
            "curl, and give `-f` the local copy. If you gave no URL, check the path in ssl_verify.",
        ),
        "micromamba's own message",
        hides=_UNTRUSTED + ["certificate-file-missing"],
    ),
    Cause(
        "channel-refuses-login",
        "The channel wants a token",
        http_status("(?P<status>40[13])"),
        _refuses_login,
        _CLIENTS,
        needs=["fetch_failed"],
        hides=["package-not-in-channel"],
    ),
    Cause(
        "file-not-on-server",
        "The server has no such file",
        http_status("404", r"[^\])]{1,300}?\.(?P<package>conda|tar\.bz2)\b") + [r"url returned error: 404"],
        _file_missing,
        _CLIENTS,
        needs=["fetch_failed"],
    ),
    Cause(
        "server-error",
        "The server cannot serve the channel",
        http_status(r"(?P<status>5\d\d)"),
        says(
            "The server, or a proxy in front of it, answers {status}. Nothing is wrong on this Mac. `macgpu "
            "serve` answers 503 when it cannot read a file or its token store.",
            "Try again later, or tell the channel's owner: the server's log and `macgpu verify` name the "
            "fault.",
        ),
        _CLIENTS,
        needs=["fetch_failed"],
    ),
    Cause(
        "download-damaged",
        "A package does not match the channel's index",
        [
            r"conda detected a mismatch between the expected content and downloaded content",
            r"file not valid: (?:sha256|md5|file size)(?: sum)? doesn't match expectation",
            r"hash mismatch when extracting",
            r"downloaded bytes did not match content-length",
        ],
        says(
            "The download was cut short or altered on the way, or the file on the server is damaged.",
            "Run `conda clean --tarballs --index-cache`, and try again. If it happens again, the channel's "
            "owner can run `macgpu verify`.",
        ),
        _CLIENTS,
    ),
    Cause(
        "channel-not-allowed",
        "conda's settings forbid the channel",
        [r"channel (?:not )?included in (?P<list>(?:allow|white|deny)list)"],
        _not_allowed,
        _CLIENTS,
    ),
]
