#!/bin/sh
# Fills in a form in a sandbox's Chromium, by mouse and keyboard, with curl and the
# agent token alone. The daemon must be running: `make run` or `belljar serve`.
set -eu

home=${BELLJAR_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/belljar}
field() { sed -n "s/.*\"$1\": *\"\([^\"]*\)\".*/\1/p"; }
url=$(field url <"$home/endpoint.json")

# api METHOD PATH [BODY]. The token goes by a pipe, where `ps` cannot show it.
api() {
	printf 'Authorization: Bearer %s\n' "$(cat "$home/agent.token")" |
		curl -sS --fail-with-body --noproxy '*' -H @- -X "$1" "$url$2" ${3:+--json "$3"}
}

# await PATH TEXT asks until the answer holds TEXT, and prints that answer.
await() {
	for _ in $(seq 300); do
		api GET "$1" | grep -F "$2" && return
		sleep 1
	done
	echo "Gave up waiting for $2" >&2
	return 1
}

made=$(api POST /v1/sandboxes '{}') || { echo "$made" >&2; exit 1; }
S=/v1/sandboxes/$(echo "$made" | field id)
trap 'api DELETE "$S"' EXIT
trap 'exit 130' INT TERM
echo "Watch at $(api POST "$S/viewer-links" '{"view_only":true}' | field url)"

api PUT "$S/files?path=~/site/index.html" '<!doctype html><meta charset="utf-8">
<style>
  body { margin: 0; height: 100vh; display: grid; place-content: center; font: 32px sans-serif }
  input, button { box-sizing: border-box; width: 400px; height: 140px; padding: 24px; font: inherit }
  button { display: block; width: 100%; margin-top: 20px }
</style>
<body onload="requestAnimationFrame(() => document.title = `Guest book`)">
<form action="thanks.html">
  <input name="name" placeholder="Name"> <input name="city" placeholder="City">
  <button>Sign</button>
</form>'
api PUT "$S/files?path=~/site/thanks.html" '<!doctype html><title>Signed</title><h1>Thank you</h1>'
server=$(api POST "$S/exec" '{"command":"python3 -um http.server -b 127.0.0.1 8000","cwd":"~/site","background":true}' | field id)
await "$S/processes/$server" 'Serving HTTP' >/dev/null

api POST "$S/actions" '{"actions":[{"type":"open","target":"http://127.0.0.1:8000/"}]}'
window=$(await "$S/windows" 'Guest book' | tr '}' '\n' | grep 'Guest book' | field id)
api POST "$S/windows/$window" '{"action":"maximize"}'
api GET "$S/screenshot?settle_ms=2000&timeout_ms=30000" >/dev/null # an agent would look at this

api POST "$S/actions" '{"actions":[
  {"type":"click","x":440,"y":350},
  {"type":"type","text":"Ada Lovelace"},
  {"type":"key","keys":"Tab"},
  {"type":"type","text":"Łódź"},
  {"type":"click","x":640,"y":510}]}'

log=$(await "$S/processes/$server" 'GET /thanks.html')
echo "The server got $(echo "$log" | grep -o 'name=[^ ]*' | sed 's/\\u0026/\&/g')"
