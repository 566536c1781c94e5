"""Serves form.html inside the guest, and saves what the page reports."""

import http.server
import os


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        with open("report.new", "wb") as report:
            report.write(self.rfile.read(int(self.headers["Content-Length"])))
        os.replace("report.new", "report.json")
        self.send_response(204)
        self.end_headers()


http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
