package cli

import (
	"encoding/json"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestLaunchFlags(t *testing.T) {
	var r client.CreateRequest
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	addLaunchFlags(f, &r)
	require.NoError(t, f.Parse([]string{
		"--command", "[ -e x ] && y", "--service", "web= 80", "--wait-for", "web/a/b,2m", "--wait-for", "6379",
		"--sidecar", "db=redis:7", "--sidecar", "nginx", "--sidecar", `{"image":"a","command":["b"]}`,
	}))
	body, err := json.Marshal(r)
	require.NoError(t, err)
	require.JSONEq(t, `{"command":"[ -e x ] && y","services":{"web":80},"wait_for":[{"service":"web","http":"/a/b","timeout_s":120},{"service":"6379"}],
		"sidecars":[{"name":"db","image":"redis:7"},{"image":"nginx"},{"image":"a","command":["b"]}]}`, string(body))
	for name, bad := range map[string]string{"service": "web", "wait-for": "web,soon", "sidecar": `{"img":"a"}`} {
		require.Error(t, f.Set(name, bad), name)
	}
}

func TestParseForward(t *testing.T) {
	for text, want := range map[string]client.ForwardRequest{
		"8000": {Port: 8000}, "80: 8000": {HostPort: 80, Port: 8000}, "web": {Service: "web"}, "80:web": {HostPort: 80, Service: "web"},
		"db:6379": {Sidecar: "db", Port: 6379}, "1:db:6379": {HostPort: 1, Sidecar: "db", Port: 6379},
	} {
		got, err := parseForward(text)
		require.Equal(t, want, got, err)
	}
	for _, bad := range []string{"", "80:", "db:web", "1:a:b:2"} {
		_, err := parseForward(bad)
		require.Error(t, err, bad)
	}
}
