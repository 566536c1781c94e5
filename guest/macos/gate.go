package macos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"belljar/guest/network"
	"belljar/guest/wire"
)

// keychainPatience is well within the time that the host gives the call.
const keychainPatience = 5 * time.Second

// proxySettings make the default proxy of a Mac that has no interface: the empty domain matches all.
const proxySettings = `d.init
d.add HTTPEnable # 1
d.add HTTPProxy %[1]s
d.add HTTPPort # %[2]d
d.add HTTPSEnable # 1
d.add HTTPSProxy %[1]s
d.add HTTPSPort # %[2]d
d.add ExceptionsList * localhost 127.0.0.1 ::1
d.add SupplementalMatchDomains * ""
set State:/Network/Service/` + wire.MacBundleID + `/Proxies
`

// Gate points a guest's programs at the proxy, and has them trust the gate.
type Gate struct {
	Daemon *Daemon
	// SetEnv replaces the variables of later commands.
	SetEnv func(map[string]string) error

	mu           sync.Mutex
	own, sandbox map[string]string
	offered      []byte
}

// SetSandboxEnv replaces the sandbox's variables, which win over the gate's.
func (g *Gate) SetSandboxEnv(env map[string]string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sandbox = env
	return g.publish()
}

func (g *Gate) publish() error {
	env := map[string]string{}
	maps.Copy(env, g.own)
	maps.Copy(env, g.sandbox)
	return g.SetEnv(env)
}

// Announce is a network.Announcer.
func (g *Gate) Announce(ctx context.Context, proxy netip.AddrPort, config wire.Network) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	dir := filepath.Join(g.Daemon.Root, wire.MacRunDir)
	bundleFile, caFile := filepath.Join(dir, "authorities.pem"), filepath.Join(g.Daemon.Root, wire.MacGateFile)
	system, _ := os.ReadFile(filepath.Join(g.Daemon.Root, "/etc/ssl/cert.pem")) // The host's authorities will do alone.
	bundle, err := network.Bundle(system, config)
	if err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(bundleFile, bundle, 0o644), os.WriteFile(caFile, config.CA, 0o644)); err != nil {
		return err
	}
	g.own = network.ProxyVariables(proxy)
	for name, value := range network.ProxyVariables(proxy) {
		g.own[strings.ToLower(name)] = value
	}
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"} {
		g.own[name] = bundleFile
	}
	g.trust(ctx, config.CA, caFile)
	_, err = g.Daemon.Run(ctx, fmt.Sprintf(proxySettings, proxy.Addr(), proxy.Port()), "/usr/sbin/scutil")
	return errors.Join(err, g.publish())
}

// trust is for Safari and other apps that go by the keychain. If macOS refuses, they
// warn about the sites that the gate opens, and the sandbox is otherwise whole. The
// daemon's status tells the host.
func (g *Gate) trust(ctx context.Context, ca []byte, file string) {
	if bytes.Equal(g.offered, ca) {
		return
	}
	g.offered = ca
	ctx, cancel := context.WithTimeout(ctx, keychainPatience)
	defer cancel()
	var refusal string
	if _, err := g.Daemon.Run(ctx, "", "/usr/bin/security", "add-trusted-cert", "-d", "-r", "trustRoot", "-k", "/Library/Keychains/System.keychain", file); err != nil {
		refusal = fmt.Sprintf("%.300v", err)
	}
	g.Daemon.gateRefusal.Store(refusal)
}
