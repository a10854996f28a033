"""A small web service on loopback: python examples/service.py MODEL [PORT]

    GET    /users/ID?n=10    the user's list
    POST   /users/ID         {"item": rating or weight, ...}
    DELETE /users/ID         forget the user

It needs no lock, since readers never wait and writers take turns. Changes are saved at Ctrl-C.
"""

import json
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import latentia as lt

model = lt.load(sys.argv[1])
Rows = type(model.data_)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        n = parse_qs(urlsplit(self.path).query).get("n", ["10"])[0]
        self.answer(lambda user: [row._asdict() for row in model.recommend(user, int(n))])

    def do_POST(self):
        def update(user):
            given = dict(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            model.update(Rows([user] * len(given), list(given), list(given.values())))

        self.answer(update)

    def do_DELETE(self):
        def forget(user):
            model.forget(users=user)

        self.answer(forget)

    def answer(self, act):
        folder, _, user = urlsplit(self.path).path.rpartition("/")
        try:
            status, body = (200, act(unquote(user))) if folder == "/users" else (404, None)
        except (lt.LatentiaError, ValueError, TypeError) as error:
            status, body = 400, {"error": str(error)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


address = "127.0.0.1", int(sys.argv[2]) if sys.argv[2:] else 8000
with ThreadingHTTPServer(address, Handler) as server, suppress(KeyboardInterrupt):
    server.daemon_threads = False  # So that every update is in before the model is saved.
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
model.save(sys.argv[1])
