package tray

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestAFailedSandboxIsResumedFromTheMenu(t *testing.T) {
	calls := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls <- r.Method + " " + r.URL.Path
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	tray := New(&screen{}, func(context.Context, bool) (*client.Client, error) { return client.New(server.URL, ""), nil })
	tray.state.connected, tray.state.sandboxes = true, []client.Sandbox{{ID: taxes, Name: "taxes", Phase: client.Stopped, Failed: true}}
	items := tray.state.menu().Items
	_, err := tray.do(t.Context(), items[slices.IndexFunc(items, func(item Item) bool { return item.Label == "Resume" })].Command)
	require.NoError(t, err)
	require.Len(t, calls, 1)
	require.Equal(t, "POST /v1/sandboxes/"+taxes+"/resume", <-calls)
}
