//go:build guest

// Package gate tests real programs in a real guest against servers on loopback.
package gate

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

const patience = 20 * time.Second

var (
	daemon *rig.Rig
	sites  *internet
	value  = "tok_" + rand.Text()
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "belljar-sites-")
	must(err)
	sites = startInternet(dir)
	trusted := filepath.Join(dir, "trusted.pem")
	must(os.WriteFile(trusted, sites.authority.PEM(), 0o600))
	daemon, err = rig.Launch(rig.Options{
		Config:  "[secrets]\nstore = \"file\"\n[network]\nupstream_proxy = \"none\"\n[guards]\nlarge_upload_mb = 2\n",
		Prepare: func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+trusted, "GODEBUG=netdns=go") },
	})
	must(err)
	m.Run()
	must(daemon.Close())
	must(os.RemoveAll(dir))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// network allows all but b.test. The gate opens the TLS of vault.test and
// forged.test, which have the secret, and of docs.test.
func network() client.Network {
	n := client.Network{
		Allow: []string{"a.test", "a.test:22", "a.test:7", "vault.test", "forged.test", "down.test", "GET docs.test/docs/*"},
		Hosts: map[string]string{
			"a.test:22": sites.ssh, "a.test:7": sites.echo, "a.test:8443": sites.b.secure, "b.test:7": sites.b.plain,
			"forged.test:443": sites.forged.secure, "down.test": sites.closed,
		},
		HostPorts: []int{port(sites.a.plain)},
	}
	for names, to := range map[string]*site{"a.test vault.test docs.test": sites.a, "b.test xa.test a.test.b.test": sites.b} {
		for name := range strings.FieldsSeq(names) {
			n.Hosts[name+":80"], n.Hosts[name+":443"] = to.plain, to.secure
		}
	}
	return n
}

var shared = sync.OnceValues(func() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), rig.BootTimeout)
	defer cancel()
	secret := client.SecretRequest{Value: value, Hosts: []string{"vault.test", "forged.test"}, Env: "TOKEN"}
	if _, err := daemon.Owner.SetSecret(ctx, "token", secret); err != nil {
		return "", err
	}
	sandbox, err := daemon.Owner.Create(ctx, client.CreateRequest{Name: "work", Network: new(network()), Secrets: []string{"token"}})
	if err != nil {
		return "", err
	}
	return sandbox.ID, daemon.Owner.WriteFile(ctx, sandbox.ID, "sites.pem", strings.NewReader(string(sites.authority.PEM())))
})

func box(t *testing.T) string {
	t.Helper()
	id, err := shared()
	check(t, err)
	return id
}

// changeNetwork holds until the test ends.
func changeNetwork(t *testing.T, edit func(*client.Network)) {
	t.Helper()
	id, n := box(t), network()
	edit(&n)
	_, err := daemon.Owner.SetNetwork(t.Context(), id, n)
	check(t, err)
	t.Cleanup(func() {
		_, err := daemon.Owner.SetNetwork(context.Background(), id, network())
		check(t, err)
	})
}

// expect runs a command, which may fail, and wants each text in what it prints.
func expect(t *testing.T, command string, texts ...string) string {
	t.Helper()
	return expectOf(t, client.ExecRequest{Command: command}, texts...)
}

func expectOf(t *testing.T, req client.ExecRequest, texts ...string) string {
	t.Helper()
	req.TimeoutS = new(2 * patience.Seconds())
	result, err := daemon.Owner.Exec(t.Context(), box(t), req)
	check(t, err)
	out := result.Stdout + result.Stderr
	for _, text := range texts {
		if !strings.Contains(out, text) {
			t.Errorf("%s\nprinted no %q (status %d):\n%.2000s", req.Command, text, result.ExitCode, out)
		}
	}
	return out
}

func timeline(t *testing.T, query client.TimelineQuery) *client.TimelinePage {
	t.Helper()
	query.Limit = 1000
	page, err := daemon.Owner.Timeline(t.Context(), box(t), query)
	check(t, err)
	return page
}

// shows waits for an entry of the timeline whose summary holds the text.
func shows(t *testing.T, kind, text string) (found client.TimelineEvent) {
	t.Helper()
	rig.Eventually(t, patience/4, func() error {
		events := timeline(t, client.TimelineQuery{Kinds: []string{kind}}).Events
		i := slices.IndexFunc(events, func(e client.TimelineEvent) bool { return strings.Contains(e.Summary, text) })
		if i < 0 {
			return fmt.Errorf("none of %d entries of the kind %s says %q", len(events), kind, text)
		}
		found = events[i]
		return nil
	})
	return found
}

// neverReachB fails the test if b.test's server gets so much as a connection.
func neverReachB(t *testing.T) {
	before := sites.b.connections.Load()
	t.Cleanup(func() {
		if n := sites.b.connections.Load() - before; n > 0 {
			t.Errorf("b.test got %d connections", n)
		}
	})
}
