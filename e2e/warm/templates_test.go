//go:build guest && linux

package warm

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/settings"
	"belljar/e2e/rig"
)

// helloRandoms is a server that reports the random number of each TLS client's first message.
func helloRandoms(t *testing.T) (address string, randoms <-chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	found := make(chan string, 64)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			hello := make([]byte, 43)
			if _, err := io.ReadFull(conn, hello); err == nil {
				found <- string(hello[11:])
			}
			_ = conn.Close()
		}
	}()
	return listener.Addr().String(), found
}

func TestAWarmSandboxIsAFreshDesktopOfItsOwn(t *testing.T) {
	r := rig.Start(t, rig.Options{Warm: true})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><script>document.title = "random " + crypto.getRandomValues(new Uint32Array(2)) + " " + Math.random()</script>`)
	}))
	defer site.Close()
	secure, randoms := helloRandoms(t)
	_, err := r.Owner.SetSecret(t.Context(), "api", client.SecretRequest{Value: "a-long-enough-value", Hosts: []string{"b.test"}, Env: "API"})
	require.NoError(t, err)
	network := &client.Network{Allow: []string{"a.test"}, Hosts: map[string]string{"a.test:80": site.Listener.Addr().String(), "a.test:443": secure}}
	a := create(t, r.Owner, client.CreateRequest{Network: network, Env: map[string]string{"WHO": "a"}, Secrets: []string{"api"}}, client.StartedWarm).ID
	b := create(t, r.Owner, client.CreateRequest{Network: network, Persistent: new(true)}, client.StartedWarm).ID

	t.Run("the browser is open, with no trace of its warming", func(t *testing.T) {
		require.Equal(t, []string{"chrome://newtab - Chromium"}, titles(t, r, a))
		shoot(t, r, a, "warm")
		require.Empty(t, r.Run(t, a, "grep -rlsa belljar.invalid ~ /tmp /run/user; find ~/Downloads ~/Documents -type f"))
		text, err := r.Owner.Clipboard(t.Context(), a)
		require.NoError(t, err)
		require.Empty(t, text)
	})
	t.Run("nothing written in one is seen in another", func(t *testing.T) {
		r.Run(t, a, "echo a | tee ~/mark /tmp/mark; sync")
		require.Equal(t, "\n", r.Run(t, b, "cat ~/mark /tmp/mark 2>/dev/null; echo $WHO$API"))
	})
	t.Run("the browsers' random numbers differ", func(t *testing.T) {
		seen := map[string]bool{}
		for _, id := range []string{a, b} {
			open(t, r, id, "https://a.test")
			awaitTitle(t, r, id, "a.test")
			await(t, "a TLS connection", func() bool { return len(randoms) > 0 })
			for len(randoms) > 0 {
				random := <-randoms
				require.False(t, seen[random], "a TLS connection began as an earlier one did")
				seen[random] = true
			}
			open(t, r, id, "http://a.test")
			title := awaitTitle(t, r, id, "random ")
			t.Log(title)
			require.False(t, seen[title], title)
			seen[title] = true
		}
	})
	t.Run("the browser trusts the gate from the start", func(t *testing.T) {
		_, err := r.Owner.SetNetwork(t.Context(), b, client.Network{Default: client.NetworkDeny})
		require.NoError(t, err)
		open(t, r, b, "https://c.test")
		awaitTitle(t, r, b, "c.test is blocked")
	})
	t.Run("variables reach commands and the desktop's launchers", func(t *testing.T) {
		const want = "^a belljar_placeholder_[a-z0-9]+\n$"
		require.Regexp(t, want, r.Run(t, a, "echo $WHO $API"))
		act(t, r, a, client.Action{Type: client.ActionKey, Keys: "ctrl+alt+t"})
		awaitTitle(t, r, a, "user@")
		act(t, r, a, client.Action{Type: client.ActionType, Text: "echo $WHO $API >~/seen\n"})
		require.Regexp(t, want, r.Run(t, a, "for i in {1..100}; do [ -s ~/seen ] || sleep .1; done; cat ~/seen"))
		require.NoError(t, r.Owner.Delete(t.Context(), a))
	})
	t.Run("a browser with another time zone is closed", func(t *testing.T) {
		id := create(t, r.Agent, client.CreateRequest{Env: map[string]string{"TZ": "Asia/Tokyo"}}, client.StartedWarm).ID
		await(t, "the browser to close", func() bool { return len(titles(t, r, id)) == 0 })
		require.Empty(t, r.Run(t, id, "cat ~/mark 2>/dev/null; true"))
		require.NoError(t, r.Owner.Delete(t.Context(), id))
	})
	t.Run("a persistent one outlives the template", func(t *testing.T) {
		r.Run(t, b, "echo b >~/kept")
		r.Set(t, settings.Templates.Key, 0)
		r.Restart(t)
		require.NoError(t, r.AwaitTemplates(0))
		_, err := r.Owner.Resume(t.Context(), b)
		require.NoError(t, err)
		require.Equal(t, "b\n", r.Run(t, b, "cat ~/kept"))
	})
}

func TestTheLifeOfATemplate(t *testing.T) {
	r := rig.Start(t, rig.Options{Templates: true})
	once := func(req client.CreateRequest, started string) {
		t.Helper()
		id := create(t, r.Agent, req, started).ID
		require.Equal(t, "ok\n", r.Run(t, id, "test -e ~/mark || echo ok; touch ~/mark"))
		require.NoError(t, r.Owner.Delete(t.Context(), id))
	}
	once(small, client.StartedCold)
	require.NoError(t, r.AwaitTemplates(1))
	r.Restart(t)
	once(small, client.StartedWarm)

	// The browser would go on with its old policy.
	r.Set(t, settings.BrowserDebugging.Key, true)
	once(small, client.StartedCold)
	r.Set(t, settings.BrowserDebugging.Key, false)
	r.Restart(t) // This ends the making of the second template.
	kept, err := filepath.Glob(filepath.Join(r.Home, "templates", "*"))
	require.NoError(t, err)
	require.Len(t, kept, 1)

	memory, err := os.OpenFile(filepath.Join(kept[0], "memory.img"), os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = memory.WriteAt([]byte("damage"), 100<<20)
	require.NoError(t, errors.Join(err, memory.Close()))
	once(small, client.StartedCold)
	require.Contains(t, r.Log(), "it is damaged")
	require.NoDirExists(t, kept[0])
}
