//go:build guest

package services

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

type mcpConfig struct {
	URL     string
	Headers headers
}

func callTool(t *testing.T, transport mcp.Transport, name string, arguments map[string]any) string {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	defer session.Close()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	require.NoError(t, err)
	return result.Content[0].(*mcp.TextContent).Text
}

// mcp takes one config from the command line, and one from Belljar's own MCP server.
func (w *world) mcp(t *testing.T) {
	var printed struct{ MCPServers map[string]mcpConfig }
	require.NoError(t, json.Unmarshal([]byte(w.cli(t, "link", w.id, "web", "--mcp", "/mcp")), &printed))

	belljar := &mcp.StreamableClientTransport{Endpoint: w.URL + "/mcp", HTTPClient: &http.Client{Transport: headers{"Authorization": "Bearer " + w.AgentToken}}}
	said := callTool(t, belljar, "service_link", map[string]any{"sandbox": w.id, "service": "web"})
	var agents mcpConfig
	require.NoError(t, json.NewDecoder(strings.NewReader(said)).Decode(&agents), said)
	agents.URL += "/mcp"

	for _, config := range []mcpConfig{printed.MCPServers["web"], agents} {
		guest := &mcp.StreamableClientTransport{Endpoint: config.URL, HTTPClient: &http.Client{Transport: config.Headers}}
		require.Equal(t, "belljar 1000 /app image request", callTool(t, guest, "who", nil))
	}
	// The TypeScript SDK, on which most clients are built.
	config, _ := json.Marshal(agents)
	node := exec.CommandContext(t.Context(), "node", "--input-type=module", "-e", `
		import { Client } from "@modelcontextprotocol/sdk/client/index.js";
		import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
		const config = JSON.parse(process.argv[1]), client = new Client({ name: "test", version: "1" });
		await client.connect(new StreamableHTTPClientTransport(new URL(config.URL), { requestInit: { headers: config.Headers } }));
		console.log((await client.callTool({ name: "who", arguments: {} })).content[0].text);
		await client.close();`, string(config))
	node.Dir = "../clients"
	out, err := node.CombinedOutput()
	require.Equal(t, "belljar 1000 /app image request\n", string(out), err)
}

// browser has a guest's page try what it can in the owner's Chromium.
func (w *world) browser(t *testing.T) {
	first, second, agents := w.link(t, w.Owner, w.id, "web"), w.link(t, w.Owner, w.id, "web"), w.link(t, w.Agent, w.id, "web")
	rules := "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
	var origins []string
	for _, link := range []string{first.URL, second.URL, agents.URL} {
		parsed, err := url.Parse(link)
		require.NoError(t, err)
		rules, origins = rules+", EXCLUDE "+parsed.Hostname(), append(origins, "http://"+parsed.Host)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*patience), chromedp.Flag("host-resolver-rules", rules))...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	on := func(address, script string) string {
		require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(address)))
		result, err := chromedp.Run(ctx, chromedp.Evaluate[string]("(async () => {"+script+"})()", chromedp.EvalAwaitPromise))
		require.NoError(t, err)
		return result
	}
	const cookies = `return document.cookie + "|" + await (await fetch("/cookies")).text()`

	on(w.URL+"/viewer/"+w.id, `document.cookie = "api=1; path=/"; return ""`)
	require.Equal(t, "Guest "+origins[1]+"/", on(second.URL, `return document.title + " " + location.href`))
	require.Equal(t, "mine=1|mine=1", on(first.URL, `document.cookie = "mine=1"; document.cookie = "wide=1; domain=127.0.0.1"; `+cookies))
	require.Equal(t, "tick 京都 refused refused", on(origins[0], fmt.Sprintf(`
		const socket = new WebSocket("/socket"), said = (from) => new Promise((done) => { from.onmessage = (m) => done(m.data) });
		socket.onopen = () => socket.send("京都");
		const read = (url) => fetch(url, { credentials: "include" }).then((r) => r.text(), () => "refused");
		return (await Promise.all([said(new EventSource("/events")), said(socket), read(%q), read(%q)])).join(" ")`, w.URL+"/healthz", origins[1]+"/who")))
	require.Equal(t, "|", on(origins[1], cookies))
	require.Equal(t, "api=1", on(w.URL+"/viewer/"+w.id, `return document.cookie`))
	require.Contains(t, on(agents.URL, `return document.body.innerText`), "does not have the link's secret")
}
