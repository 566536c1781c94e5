package policy

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestANetworkInWords(t *testing.T) {
	require.Equal(t, "The default is ask.", describe(client.Network{Default: "ask"}))
	require.Equal(t, "The default is deny. Allowed: a.test, GET b.test/x. Denied: c.test. Hosts: a.test:443 leads to 127.0.0.1:38443. Host ports: 80, 5173.",
		describe(client.Network{
			Default: "deny", Allow: []string{"a.test", "GET b.test/x"}, Deny: []string{"c.test"},
			Hosts: map[string]string{"a.test:443": "127.0.0.1:38443"}, HostPorts: []int{80, 5173},
		}))
	require.Contains(t, describe(client.Network{Allow: slices.Repeat([]string{"a.test"}, maxListed+5)}), "a.test and 5 more.")
}
