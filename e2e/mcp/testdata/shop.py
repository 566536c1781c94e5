"""Serves a form whose fields lie in bands across the page, and keeps what it is sent."""
import http.server
import pathlib

PAGE = b"""<!doctype html><meta charset="utf-8"><title>Order</title>
<style>body{margin:0} input,button{display:block;width:100%;height:33vh;font-size:40px;box-sizing:border-box}</style>
<form method="post"><input name="name" aria-label="Name"><input name="city" aria-label="City"><button style="background:#0f0">Send</button></form>"""


class Shop(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(PAGE)

    def do_POST(self):
        pathlib.Path("order").write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(b"<!doctype html><title>Done</title><h1>Thank you</h1>")

    def answer(self, page):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(page)


server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Shop)
print("listening", flush=True)
server.serve_forever()
