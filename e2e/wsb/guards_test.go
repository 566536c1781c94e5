//go:build guest && linux && amd64

package wsb

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"belljar/app/client"
)

var (
	secret        = "tok_" + rand.Text()
	plain, secure *httptest.Server
	reachedDenied atomic.Bool
)

// startSites returns their certificate, which is for example.com. The name leads to loopback.
func startSites() []byte {
	site := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Host, "b.test") {
			reachedDenied.Store(true)
		}
		_, _ = fmt.Fprintf(w, "site %s%s, secret %t", r.Host, r.URL, r.Header.Get("Authorization") == "Bearer "+secret)
	})
	plain, secure = httptest.NewServer(site), httptest.NewTLSServer(site)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
}

func network() *client.Network {
	address, _ := plain.Listener.Addr().(*net.TCPAddr)
	n := &client.Network{Allow: []string{"a.test", "example.com"}, Hosts: map[string]string{}, HostPorts: []int{address.Port}}
	for _, name := range []string{"a.test", "b.test", "example.com"} {
		n.Hosts[name+":80"], n.Hosts[name+":443"] = address.String(), secure.Listener.Addr().String()
	}
	return n
}

func gate(g guest) {
	// One goes by the variables, and the other by Windows's own proxy setting.
	for _, how := range []string{"probe fetch ", "probe wininet "} {
		g.prints(how+"http://a.test/page?q=1", "/page?q=1, secret false")
		g.prints(how+"http://b.test/", "403")
	}
	// The gate opens the TLS of these two, so the guest must trust its CA.
	g.prints("probe fetch https://example.com/", "site example.com/, secret true")
	g.prints("probe fetch https://b.test/", "403")
	g.prints("probe fetch "+plain.URL, "site 127.0.0.1")
	if token := g.prints("echo [%TOKEN%]", "["); strings.Contains(token, secret) || strings.Contains(token, "[]") || reachedDenied.Load() {
		g.Errorf("the guest has the token %q; it reached b.test: %t", token, reachedDenied.Load())
	}
	g.prints(`reg query HKLM\SOFTWARE\Policies\Microsoft\Edge /v RemoteDebuggingAllowed`, "0x0")
	g.prints(`reg query HKLM\SOFTWARE\Policies\Microsoft\Edge\ExtensionInstallBlocklist`, "*")
	page, err := daemon.Owner.Timeline(g.Context(), g.id, client.TimelineQuery{Limit: 1000})
	if g.check(err); !strings.Contains(fmt.Sprint(page.Events), "b.test") {
		g.Error("the timeline lacks the denied host")
	}
}

func folders(g guest) {
	work, reference := filepath.Join(dir, "Täxes"), filepath.Join(dir, "reference")
	save := func(path, content string) {
		g.check(os.MkdirAll(filepath.Dir(path), 0o755))
		g.check(os.WriteFile(path, []byte(content), 0o644))
	}
	for _, name := range []string{"edited", "deleted", "refreshed", "deep/kept"} {
		save(filepath.Join(work, name), "old")
	}
	save(filepath.Join(reference, "fixed"), "old")
	for _, folder := range []client.Folder{{Path: work}, {Path: reference, ReadOnly: true}} {
		_, err := daemon.Owner.Share(g.Context(), g.id, folder, nil)
		g.check(err)
	}
	g.becomes("old", func() (string, error) { return g.get("Shared/Täxes/deep/kept") })

	g.put("Shared/Täxes/edited", "new")
	g.put("Shared/Täxes/deep/added", "")
	g.check(daemon.Agent.Remove(g.Context(), g.id, "Downloads")) // Wine watches only the folders that it saw being made.
	g.put("Downloads/report.txt", "fetched")
	g.check(daemon.Agent.Remove(g.Context(), g.id, "Shared/Täxes/deleted"))
	changes, err := daemon.Owner.Changes(g.Context(), g.id)
	g.check(err)
	var got []string
	for _, c := range append(changes.Changes, changes.Downloads...) {
		got = append(got, c.Kind+" "+c.Path)
	}
	if want := "added Täxes/deep/added, deleted Täxes/deleted, modified Täxes/edited, added ~/Downloads/report.txt"; strings.Join(got, ", ") != want {
		g.Errorf("the changes are %q, %q", got, changes.Warnings)
	}
	_, err = daemon.Owner.Apply(g.Context(), g.id, client.ApplyRequest{Revision: changes.Revision})
	if content, _ := os.ReadFile(filepath.Join(work, "edited")); err != nil || string(content) != "new" {
		g.Errorf("the host's file has %q: %v", content, err)
	}

	save(filepath.Join(work, "refreshed"), "the host's")
	save(filepath.Join(reference, "fixed"), "the host's")
	_, err = daemon.Owner.RefreshFolders(g.Context(), g.id, nil)
	g.check(err)
	for _, path := range []string{"Shared/Täxes/refreshed", "Shared/reference/fixed"} {
		g.becomes("the host's", func() (string, error) { return g.get(path) })
	}

	// Nobody asks for this one: the guest's watcher must bring it to the host, to outlast the window.
	g.put("Downloads/unasked", unasked)
	g.becomes("held", func() (string, error) {
		state := "not held"
		err := filepath.WalkDir(daemon.Home, func(path string, _ os.DirEntry, _ error) error {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), unasked) && !strings.HasSuffix(path, ".letter") {
				state = "held"
			}
			return nil
		})
		return state, err
	})
}

var unasked = "unasked " + rand.Text()
