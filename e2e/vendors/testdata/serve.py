"""Serves the home folder, and appends what is posted to the file events."""
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.endswith("?slow"):
            time.sleep(1.5)
        super().do_GET()

    def do_POST(self):
        with open("events", "ab") as events:
            events.write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()


ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
