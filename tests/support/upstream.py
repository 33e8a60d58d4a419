"""One loopback server in place of the recipes' upstreams: files, git's smart protocol and a pip index."""

import contextlib
import functools
import hashlib
import http.server
import io
import os
import subprocess
import tarfile
from pathlib import Path

from support.loopback import _listening, _Quiet


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def tarball(files, top="tree-1.0/"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(top + name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def git(*arguments, stdin=b"", **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(
        ["git", *arguments], input=stdin, env=environment, capture_output=True, check=True
    ).stdout


class Upstream:
    """`answers` has {path: function of the request}, for what a sound server would not do."""

    def __init__(self, folder):
        self.folder, self.url, self.requests, self.answers = Path(folder), "", [], {}
        self.folder.mkdir(parents=True, exist_ok=True)

    def add_file(self, name, data):
        """Returns its address and its sha256."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(data)
        return f"{self.url}/{name}", sha256(data)

    def add_repository(self, name, files, submodules=()):
        """Returns its address and its one commit. `submodules` is {path: (address, commit)}."""
        submodules = dict(submodules)
        modules = "".join(
            f'[submodule "{p}"]\npath = {p}\nurl = {url}\n' for p, (url, _) in submodules.items()
        )
        stream = "commit refs/heads/main\ncommitter Test <> 0 +0000\ndata 0\n"
        for path, text in {**files, ".gitmodules": modules}.items():
            stream += f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n"
        stream += "".join(f"M 160000 {commit} {path}\n" for path, (_, commit) in submodules.items())
        git("init", "--bare", "--template=", self.folder / name)
        git("-C", self.folder / name, "fast-import", stdin=stream.encode())
        return f"{self.url}/{name}", (self.folder / name / "refs/heads/main").read_text().strip()

    @property
    def environ(self):
        """Variables with which pip asks this server alone, and git has no settings and no HTTPS."""
        pip = {
            "PIP_INDEX_URL": f"{self.url}/simple",
            "PIP_EXTRA_INDEX_URL": "",
            "PIP_CONFIG_FILE": os.devnull,
        }
        return {**pip, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ALLOW_PROTOCOL": "http:file"}


def reply(request, status, body=b"", **headers):
    request.send_response(status)
    for name, value in {"Content_Length": len(body), **headers}.items():
        request.send_header(name.replace("_", "-"), str(value))
    request.end_headers()
    request.wfile.write(body)


class _Handler(_Quiet, http.server.SimpleHTTPRequestHandler):
    def __init__(self, upstream, *arguments):
        self.upstream = upstream
        super().__init__(*arguments, directory=upstream.folder)

    def do_GET(self):
        path, _, query = self.path.partition("?")
        self.upstream.requests.append((path, self.headers["Range"]))
        if path in self.upstream.answers:
            self.upstream.answers[path](self)
        elif ".git/" in path:
            self.git_backend(path, query)
        elif self.headers["Range"]:
            rest = Path(self.translate_path(path)).read_bytes()[int(self.headers["Range"][6:-1]) :]
            reply(self, 206 if rest else 416, rest)
        else:
            super().do_GET()

    do_POST = do_GET

    def git_backend(self, path, query):
        answer = git(
            "http-backend",
            stdin=self.rfile.read(int(self.headers["Content-Length"] or 0)),
            GIT_PROJECT_ROOT=str(self.upstream.folder),
            GIT_HTTP_EXPORT_ALL="1",
            GIT_PROTOCOL=self.headers["Git-Protocol"] or "",
            REQUEST_METHOD=self.command,
            PATH_INFO=path,
            QUERY_STRING=query,
            CONTENT_TYPE=self.headers["Content-Type"] or "",
        )
        head, _, body = answer.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        reply(self, int(headers.pop("Status", "200")[:3]), body, **headers)


@contextlib.contextmanager
def serve_upstream(folder):
    upstream = Upstream(folder)
    with _listening(functools.partial(_Handler, upstream)) as address:
        upstream.url = f"http://{address}"
        yield upstream
