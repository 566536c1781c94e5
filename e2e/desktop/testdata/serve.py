"""Serves the test page, and keeps the last state that it reported in state.json."""
import http.server
import os


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        with open("state.new", "wb") as f:
            f.write(self.rfile.read(int(self.headers["Content-Length"])))
        os.replace("state.new", "state.json")
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args):
        pass


http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
