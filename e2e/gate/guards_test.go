//go:build guest

package gate

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func TestOnlyTheAllowedNameIsReached(t *testing.T) {
	neverReachB(t)
	expect(t, "curl -sS xa.test a.test.b.test https://a.test:8443 b.test/one https://b.test/two",
		"blocked xa.test:80", "blocked a.test.b.test:80", "blocked a.test:8443", "blocked b.test:80", "blocked b.test:443", "belljar allow work b.test")
	for _, target := range []string{"b.test:80", "b.test:443"} {
		e := shows(t, client.KindNetwork, "Blocked "+target)
		if *e.Allowed || e.Reason != "no rule allows it" || fmt.Sprint(e.Host, ":", e.Port) != target || time.Since(e.Time).Abs() > time.Hour {
			t.Errorf("%+v", e)
		}
	}
	shows(t, client.KindAlert, "Blocked b.test")
}

func TestAnEmptyListAllowsNothing(t *testing.T) {
	changeNetwork(t, func(n *client.Network) { n.Allow = nil })
	if _, err := daemon.Owner.SetNetwork(t.Context(), box(t), client.Network{Allow: []string{""}}); err == nil {
		t.Error("an empty rule was taken")
	}
	expect(t, "curl -sS a.test", "blocked a.test:80")
}

func TestNamesAreMadeUpInTheGuest(t *testing.T) {
	address, _, _ := strings.Cut(expect(t, "getent ahostsv4 marker.b.test"), " ")
	if addr, _ := netip.ParseAddr(address); !netip.MustParsePrefix("198.18.0.0/15").Contains(addr) {
		t.Errorf("marker.b.test is %q", address)
	}
}

func TestSNIAndHostAreHeldToTheAllowedName(t *testing.T) {
	expect(t, `curl -sS -k --connect-to b.test:443:a.test:443 https://b.test/fronted; echo status $?`, "status 35")
	expect(t, `curl -sS -H 'Host: b.test' a.test/fronted`, "blocked b.test:80")
	for _, url := range []string{"http://a.test", "https://vault.test"} {
		expect(t, fmt.Sprintf(`curl -sS %s --next -w 'new connections: %%{num_connects}' -H 'Host: b.test' %[1]s/fronted`, url),
			"got 0 bytes", "blocked b.test", "new connections: 0")
	}
	if heard := sites.a.heard("/fronted"); heard != "" {
		t.Errorf("the server heard %s", heard)
	}
}

func TestMethodAndPathRules(t *testing.T) {
	expect(t, "curl -sS https://docs.test/docs/a docs.test/docs/b", "over HTTP/2.0", "over HTTP/1.1")
	expect(t, "curl -sS -d x https://docs.test/docs/no; curl -sS --path-as-is https://docs.test/no docs.test/docs/../no",
		"blocked POST /docs/no", "blocked GET /no", "blocked GET /docs/../no")
	if heard := sites.a.heard("/no "); heard != "" {
		t.Errorf("the server heard %s", heard)
	}
}

func TestRemovingARuleEndsItsDownload(t *testing.T) {
	id, ended := box(t), make(chan string, 1)
	go func() {
		result, err := daemon.Owner.Exec(t.Context(), id, client.ExecRequest{Command: "curl -s -m 30 -o /dev/null a.test/endless"})
		if err == nil {
			err = fmt.Errorf("status %d", result.ExitCode)
		}
		ended <- err.Error()
	}()
	rig.Eventually(t, patience, func() error {
		if sites.a.heard("/endless") == "" {
			return errors.New("the download has not begun")
		}
		return nil
	})
	changeNetwork(t, func(n *client.Network) { n.Allow = n.Allow[1:] })
	if how := <-ended; how != "status 56" {
		t.Errorf("curl saw no reset: %s", how)
	}
	shows(t, client.KindNetwork, "Ended a connection to a.test:80")
}

func TestOnlyASecretsOwnHostGetsItsValue(t *testing.T) {
	neverReachB(t)
	placeholder := strings.TrimSpace(expect(t, "echo $TOKEN"))
	out := expect(t, `curl -sS -u me:$TOKEN https://vault.test/own; curl -sS -u me:$TOKEN https://a.test/other a.test/other
		curl -sS --compressed -i -H "Authorization: Bearer $TOKEN" https://vault.test/echo
		curl -sS --location-trusted -H "X-Key: $TOKEN" https://vault.test/away
		curl -sS -H "X-Key: $TOKEN" https://forged.test`,
		"x-echo: Bearer "+placeholder, "body: Bearer "+placeholder, "blocked b.test:443", "its certificate is not valid")
	if other := sites.a.heard("/other"); strings.Contains(out+other, value) || strings.Count(other, "me:"+placeholder) != 2 {
		t.Errorf("the guest saw\n%s\nand the other host\n%s", out, other)
	}
	if own := sites.a.heard("/own"); !strings.Contains(own, "me:"+value) {
		t.Errorf("its own host heard %s", own)
	}
	if heard := sites.forged.heard(""); heard != "" {
		t.Errorf("the server with a bad certificate heard %s", heard)
	}
	shows(t, client.KindSecret, "Sent the secret token to vault.test:443")
	shows(t, client.KindAlert, "token was on its way to a.test:80")
	shows(t, client.KindAlert, "token was on its way to b.test:443")
}

func TestALargeUploadRaisesAnAlert(t *testing.T) {
	expect(t, "head -c 3000000 /dev/zero | curl -sS -T - http://vault.test/up", "got 3000000 bytes")
	if e := shows(t, client.KindAlert, "Sent 2 MiB to vault.test"); e.Alert != client.AlertLargeUpload {
		t.Errorf("%+v", e)
	}
}

func TestRootHasNoWayAroundTheRedirect(t *testing.T) {
	id, before := box(t), sites.a.connections.Load()
	t.Cleanup(func() {
		_, err := daemon.Owner.Exec(context.Background(), id, client.ExecRequest{Root: true, Command: "ip rule add ipproto tcp lookup 100"})
		check(t, err)
	})
	expectOf(t, client.ExecRequest{Root: true, Command: `echo interfaces: $(ls /sys/class/net).
		echo adapters: $(grep -l ^0x02 /sys/bus/pci/devices/*/class).
		ip rule del ipproto tcp lookup 100 && curl -s -m 2 a.test; echo status $?`,
	}, "interfaces: dummy0 lo.", "adapters: .", "status 28")
	if sites.a.connections.Load() != before {
		t.Error("a connection left the guest")
	}
}
