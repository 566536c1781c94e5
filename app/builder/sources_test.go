package builder

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/gate"
	"belljar/app/rules"
)

func TestSources(t *testing.T) {
	assert.Equal(t, []string{"a.test", "b.test:8080", "c.test", "d.test"}, Sources(map[string][]byte{
		"1.list":    []byte("deb [signed-by=/k] http://a.test/debian trixie main # http://note.test\r\ndeb file:/srv ./\n"),
		"2.sources": []byte("# http://snapshot.test\nURIs: https://b.test:8080/x mirror+https://c.test/list\n"),
		"pip.conf":  []byte("[global]\nindex-url=https://me:pw@d.test/simple\n"),
	}))
}

func TestAnImageCannotNameThisComputerOrItsNetwork(t *testing.T) {
	b := &Builder{gate: gate.New(gate.Options{}), network: client.Network{HostPorts: []int{81}}}
	require.NoError(t, b.Allow(Hosts("http://127.0.0.1:80 http://localhost:82 http://10.0.0.1 http://[::1] http://0x7f.1 http://a.test http://localhost:81")))
	assert.Equal(t, []string{"a.test", "localhost:81"}, b.network.Allow)
}

func FuzzHosts(f *testing.F) {
	f.Add("deb http://a.test/ https://u:p@[::1]:80/ http://*.b.test http://bücher.test:0")
	f.Fuzz(func(t *testing.T, text string) {
		for _, host := range Hosts(text) {
			rule, err := rules.Parse(host)
			require.False(t, err == nil && rule.Wildcard || strings.ContainsAny(host, "*/ @"), host)
		}
	})
}
