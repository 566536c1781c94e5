//go:build guest

package vendors

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestCua(t *testing.T) {
	usePage(t)
	link := must(daemon.Owner.CreateCuaLink(t.Context(), box, client.CuaLinkRequest{}))(t)
	ctx, cancel := context.WithTimeout(t.Context(), 6*patience)
	defer cancel()
	node := exec.CommandContext(ctx, "node", "--import", "tsx", "cua.ts", link.URL)
	node.Dir, node.Env = "../clients", append(os.Environ(), "CUA_TELEMETRY=off", "HOME="+t.TempDir())
	output, err := node.CombinedOutput()
	assert.NoError(t, err, string(output))
	expect(t, "down0@800,500|up0@800,500|down2@800,500|up2@800,500|down0@800,500|up0@900,500|ctrl+a|PageDown|k|wheel 0,-2")

	post := func(body string) string {
		response := must(http.Post(link.URL+"/cmd", "application/json", strings.NewReader(body)))(t)
		defer response.Body.Close()
		return response.Status[:4] + string(must(io.ReadAll(response.Body))(t))
	}
	assert.Equal(t, "200 data: {\"success\":true}\n\n", post(`{"command":"scroll","params":{"x":700,"y":700,"scroll_y":300}}`))
	expect(t, "wheel 0,3")
	assert.Contains(t, post(`{"command":"shell","params":{"command":"sleep 9","timeout":0.2}}`), `"return_code":-1`)
	assert.Contains(t, post(`{"command":"launch","params":{"app":"sleep","args":["2"]}}`), `"pid":`)
	assert.Contains(t, post(`{"command":"get_active_window_title"}`), "Test page")
	assert.Contains(t, post(`{"command":"fly"}`), "400 ")

	socket, _, err := websocket.Dial(ctx, link.URL+"/ws", nil)
	require.NoError(t, err)
	defer socket.CloseNow()
	require.NoError(t, daemon.Owner.TakeOver(ctx, box))
	assert.Regexp(t, `^200 data: .*taken over.*"success":false`, post(`{"command":"screenshot"}`))
	_, err = daemon.Owner.ToolCall(ctx, box, client.VendorGemini, fields{"name": "take_screenshot"}, defaults)
	assert.True(t, client.IsCode(err, client.CodeTakenOver), err)
	require.NoError(t, daemon.Owner.HandBack(ctx, box))

	require.NoError(t, daemon.Owner.RevokeCuaLink(ctx, box, link.ID))
	_, _, err = socket.Read(ctx)
	assert.True(t, err != nil && ctx.Err() == nil, err)
	assert.Contains(t, post(`{"command":"version"}`), "401 ")
	assert.NotContains(t, daemon.Log(), path.Base(link.URL))
}
