"""Small servers, each on a loopback port for as long as a test needs it."""

import base64
import contextlib
import functools
import http.server
import select
import socket
import threading


class _Quiet:
    def log_message(self, *arguments):
        pass

    def lacks(self, header, login):
        return login and self.headers[header] != f"Basic {base64.b64encode(login.encode()).decode()}"


@contextlib.contextmanager
def _listening(handler, tls=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


def serve_folder(folder, login=None, tls=None, meddle=lambda request: False):
    """Yield the server's `host:port`. With `login` ("user:password"), anyone else gets a 401.

    `meddle` sees each GET first, and returns True if it has answered it.
    """

    class Handler(_Quiet, http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.lacks("Authorization", login):
                self.send_error(401)
            elif not meddle(self):
                super().do_GET()

    return _listening(functools.partial(Handler, directory=folder), tls)


def proxy_to(port, login=None):
    """Yield the `host:port` of an HTTP proxy that leads every request to that loopback port."""

    class Handler(_Quiet, http.server.BaseHTTPRequestHandler):
        def do_CONNECT(self):
            self.relay(to_client=b"HTTP/1.0 200 OK\r\n\r\n")

        def do_GET(self):
            lines = [self.requestline, *map(": ".join, self.headers.items()), "", ""]
            self.relay(to_server="\r\n".join(lines).encode())

        do_HEAD = do_GET

        def relay(self, to_client=b"", to_server=b""):
            if self.lacks("Proxy-Authorization", login):
                self.send_error(407)
                return
            with (
                socket.create_connection(("127.0.0.1", port)) as server,
                contextlib.suppress(ConnectionError),
            ):
                self.connection.sendall(to_client)
                server.sendall(to_server)
                other = {server: self.connection, self.connection: server}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    return _listening(Handler)
