package mcpserver

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

// stuck has a daemon that never comes up.
var stuck = Options{
	Config: func() *settings.Config { return &settings.Config{} },
	Connect: func(ctx context.Context) (*client.Client, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	},
}

func TestEveryToolAnswersInTimeAndHasAPlainSchema(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input, toServer := io.Pipe()
		fromServer, output := io.Pipe()
		served := make(chan error)
		go func() { served <- Serve(t.Context(), stuck, input, output) }()
		began := time.Now()
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: fromServer, Writer: toServer}, nil)
		require.NoError(t, err)
		list, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		require.Zero(t, time.Since(began))

		samples := map[string]any{"actions": []any{}, "paths": []any{"a"}, "kind": "host"}
		for _, tool := range list.Tools {
			schema, _ := json.Marshal(tool.InputSchema)
			require.NotRegexp(t, `"type":\[|\$ref`, string(schema), tool.Name)
			arguments := map[string]any{}
			required, _ := tool.InputSchema.(map[string]any)["required"].([]any)
			require.NotContains(t, required, "sandbox")
			for _, name := range required {
				if arguments[name.(string)] = samples[name.(string)]; samples[name.(string)] == nil {
					arguments[name.(string)] = "a"
				}
			}
			began := time.Now()
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool.Name, Arguments: arguments})
			require.NoError(t, err)
			require.Contains(t, result.Content[0].(*mcp.TextContent).Text, "Make the same call again", tool.Name)
			require.Less(t, time.Since(began)+blockedTimeout, 50*time.Second)
		}
		require.NoError(t, session.Close())
		require.NoError(t, <-served)
	})
}

func TestASessionIsItsMakersUntilItFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub := &Hub{}
		defer hub.Close()
		post := func(caller, session, method string) (id string, err error) {
			body := `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{"protocolVersion":"2025-06-18"}}`
			r, w := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body)), httptest.NewRecorder()
			r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"*/*"}, sessionHeader: {session}}
			err = hub.Serve(w, r, Caller{ID: caller, Life: t.Context()}, stuck)
			return w.Header().Get(sessionHeader), err
		}
		has := func(caller, session string) bool {
			_, err := post(caller, session, "ping")
			require.True(t, err == nil || fault.Is(err, fault.NotFound), err)
			return err == nil
		}
		first, err := post("a", "", "initialize")
		require.NoError(t, err)
		require.False(t, has("b", first))
		time.Sleep(29 * time.Minute)
		require.True(t, has("a", first))
		time.Sleep(31 * time.Minute)
		require.False(t, has("a", first))

		var sessions []string
		for range 65 {
			id, err := post("a", "", "initialize")
			require.NoError(t, err)
			sessions = append(sessions, id)
		}
		require.Equal(t, []bool{false, true}, []bool{has("a", sessions[0]), has("a", sessions[1])}, "the oldest without a sandbox makes room")
	})
}
