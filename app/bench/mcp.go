package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"io"
	"net/http"
	"os/exec"
	"strings"

	"belljar/app/home"
)

// exchange sends an MCP message, and returns the answer if it is a request. It is
// as bare as the API's client, so that the figures are the server's and no SDK's.
type exchange func(message []byte, isRequest bool) ([]byte, error)

// mcpRoutes has a session on each transport, until ctx ends.
func (l *lab) mcpRoutes(ctx context.Context, p image.Point) (routes []route, err error) {
	for _, transport := range []struct {
		name string
		open func(context.Context) (exchange, error)
	}{{"mcp_stdio", l.overStdio}, {"mcp_http", l.overHTTP}} {
		send, err := transport.open(ctx)
		if err == nil {
			_, err = send([]byte(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`), true)
		}
		if err == nil {
			_, err = send([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`), false)
		}
		if err != nil {
			return nil, fmt.Errorf("opening %s: %w", transport.name, err)
		}
		id := 0
		routes = append(routes, route{transport.name, func(context.Context) ([]byte, error) {
			id++
			return callTool(send, id, "act", map[string]any{"sandbox": l.id, "actions": clickAt(p)})
		}})
	}
	return routes, nil
}

// callTool returns the picture in a tool's result.
func callTool(send exchange, id int, name string, arguments any) (picture []byte, err error) {
	message, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": map[string]any{"name": name, "arguments": arguments}})
	if err != nil {
		return nil, err
	}
	data, err := send(message, true)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Result struct {
			IsError bool
			Content []struct{ Data []byte }
		}
	}
	if err := json.Unmarshal(data, &answer); err != nil || answer.Result.IsError {
		return nil, fmt.Errorf("the tool answered %.500s", data)
	}
	for _, block := range answer.Result.Content {
		picture = append(picture, block.Data...)
	}
	return picture, nil
}

func (l *lab) overStdio(ctx context.Context) (exchange, error) {
	cmd := exec.CommandContext(ctx, l.options.Program, "mcp")
	cmd.Env = l.cmd.Env
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = cmd.Wait() }) // It is killed.
	lines := bufio.NewReaderSize(output, 1<<20)
	return func(message []byte, isRequest bool) ([]byte, error) {
		if _, err := input.Write(append(message, '\n')); err != nil || !isRequest {
			return nil, err
		}
		return lines.ReadBytes('\n')
	}, nil
}

func (l *lab) overHTTP(ctx context.Context) (exchange, error) {
	token, err := home.ReadText(home.Home(l.home).AgentToken())
	header := http.Header{
		"Authorization": {"Bearer " + strings.TrimSpace(token)}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	return func(message []byte, _ bool) ([]byte, error) {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, l.URL()+"/mcp", bytes.NewReader(message))
		if err != nil {
			return nil, err
		}
		req.Header = header.Clone()
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		if session := resp.Header.Get("Mcp-Session-Id"); session != "" {
			header.Set("Mcp-Session-Id", session)
		}
		return io.ReadAll(resp.Body)
	}, err
}
