"""Makes a sandbox, types into its terminal, reads back what that wrote and saves
screen.png, with the agent token and the standard library alone."""

import base64
import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path

if sys.platform == "win32":
    data = os.environ["LOCALAPPDATA"]
else:
    data = Path.home() / ("Library/Application Support" if sys.platform == "darwin" else ".local/share")
home = Path(os.environ.get("BELLJAR_HOME") or Path(os.environ.get("XDG_DATA_HOME") or data) / "belljar")
try:
    url = json.loads((home / "endpoint.json").read_text())["url"]
except FileNotFoundError:
    sys.exit("Belljar is not running. Start it with `belljar serve`.")
token = (home / "agent.token").read_text().strip()
# The token must not go to a proxy that the environment names.
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def api(method, path, body=None):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    content = None if body is None else json.dumps(body).encode()
    try:
        with opener.open(urllib.request.Request(url + path, content, headers, method=method)) as response:
            return json.loads(response.read() or "null")
    except urllib.error.HTTPError as error:
        problem = json.load(error)
        sys.exit(f"{problem['code']}: {problem['detail']} {problem.get('hint', '')}")


sandbox = "/v1/sandboxes/" + api("POST", "/v1/sandboxes", {"profile": "offline"})["id"]
try:
    actions = [
        {"type": "open", "target": "terminal"},
        {"type": "type", "text": "echo Hello from Python, $USER >hello.txt\n"},
    ]
    batch = api("POST", sandbox + "/actions", {"actions": actions, "screenshot": {}})
    for result in batch["results"]:
        if not result["ok"]:
            sys.exit(f"An action failed: {result['error']}")
    Path("screen.png").write_bytes(base64.b64decode(batch["screenshot"]["data"]))
    command = "until test -s hello.txt; do sleep 0.1; done; cat hello.txt"
    print(api("POST", sandbox + "/exec", {"command": command})["stdout"], end="")
finally:
    api("DELETE", sandbox)
