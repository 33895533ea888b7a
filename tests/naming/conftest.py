import json
from http.server import BaseHTTPRequestHandler

import pytest

from tests.mock_server import serving
from tests.naming.support import KEY, naming
from topicmill.naming import language_model
from topicmill.naming.language_model import KEY_VARIABLE


@pytest.fixture
def server(monkeypatch):
    """`reply(n)` gives the status, the body and any headers for request n."""
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    monkeypatch.setattr(language_model, "_SECONDS_BEFORE_RETRIES", (0, 0), raising=False)
    asked = []

    class Server(BaseHTTPRequestHandler):
        requests = asked
        reply = staticmethod(lambda n: naming(f"Name {n}"))

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            Server.azure_key = self.headers["api-key"]
            asked.append((self.path, self.headers["Authorization"], request))
            if reply := Server.reply(len(asked) - 1):
                self.send_response(reply[0])
                for header in reply[2:]:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply[1].encode())

    with serving(Server) as url:
        Server.url = f"{url}/v1/"
        yield Server
