package remotes

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var urls = map[string]string{
	"HTTP://LocalHost:7740/":     "http://127.0.0.1:7740",
	"127.0.0.1:7740":             "http://127.0.0.1:7740",
	"http://[::1]:7740":          "http://[::1]:7740",
	"box.test":                   "https://box.test:7734",
	"10.0.0.2:99":                "https://10.0.0.2:99",
	"https://box.test":           "https://box.test:443",
	"http://10.0.0.2:7733":       "",
	"http://localhost.box.test":  "",
	"http://127.0.0.1@box.test":  "",
	"https://me:secret@box.test": "",
	"https://box.test/v1":        "",
	"ssh://box.test":             "",
	"":                           "",
}

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range urls {
		got, err := parseURL(" "+typed+"\r\n", false)
		require.Equal(t, want, got, typed)
		if want == "" {
			require.NotContains(t, inWords(err), "secret")
		}
	}
	pinned, _ := parseURL("127.0.0.1:1", true)
	require.Equal(t, "https://127.0.0.1:1", pinned)
}

func TestFingerprintsAsToolsShowThem(t *testing.T) {
	digest, pairs := strings.Repeat("ab", 32), strings.Repeat("AB:", 31)+"AB"
	for _, typed := range []string{digest, " SHA256:" + digest + "\n", pairs, "sha256 Fingerprint=" + pairs} {
		got, err := parseFingerprint(typed)
		require.NoError(t, err)
		require.Equal(t, "sha256:"+digest, got)
	}
	for _, typed := range []string{digest[1:], digest + "a", "sha1:" + digest} {
		_, err := parseFingerprint(typed)
		require.Error(t, err)
	}
}

func FuzzPlainHTTPIsOnlyForLoopback(f *testing.F) {
	for typed := range urls {
		f.Add(typed, false)
	}
	f.Fuzz(func(t *testing.T, typed string, pinned bool) {
		if got, err := parseURL(typed, pinned); err == nil && !strings.HasPrefix(got, "https://") {
			u, err := url.Parse(got)
			require.NoError(t, err)
			require.True(t, netip.MustParseAddr(u.Hostname()).IsLoopback())
		}
	})
}
