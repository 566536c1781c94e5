package guestlink

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"belljar/app/hostcas"
	"belljar/guest/wire"
)

const (
	dialRequestBytes = 2048
	dialRequestTime  = time.Minute
)

var errTooManyStreams = fmt.Errorf("%w: too many streams", wire.ErrProtocol)

// dialHandler is what HandleDials was given.
type dialHandler struct {
	limit  func() int
	handle func(context.Context, wire.Dial, *wire.Tunnel)
}

// HandleDials passes each connection that the guest opens to handle, on a
// goroutine of its own, and closes it when handle returns. The context ends
// with the link. Past the limit, or until this is called, connections are reset.
func (l *Link) HandleDials(limit func() int, handle func(ctx context.Context, to wire.Dial, conn *wire.Tunnel)) {
	l.dials.Store(&dialHandler{limit, handle})
}

// acceptDials serves the guest's calls until the session ends.
func (l *Link) acceptDials(session *yamux.Session) {
	var open atomic.Int64
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return
		}
		h := l.dials.Load()
		if h == nil || open.Load() >= int64(h.limit()) {
			_ = stream.Close()
			l.checkRefused(session, int(open.Load()))
			continue
		}
		open.Add(1)
		go func() {
			defer open.Add(-1)
			l.serveDial(stream, h)
		}()
	}
}

// checkRefused stops a guest that keeps refused streams open, each of which
// holds a window of the host's memory. The agent closes its end at once.
func (l *Link) checkRefused(session *yamux.Session, open int) {
	const slack = 512
	if session.NumStreams() > open+cap(l.calls)+int(l.tunnels.Load())+slack {
		_ = l.Violated(errTooManyStreams)
	}
}

func (l *Link) serveDial(stream *yamux.Stream, h *dialHandler) {
	var to wire.Dial
	_ = stream.SetReadDeadline(time.Now().Add(dialRequestTime))
	req, err := wire.ReadRequest(stream, dialRequestBytes)
	_ = stream.SetReadDeadline(time.Time{})
	conn := wire.NewTunnel(stream)
	if err != nil || req.Op != wire.OpDial || wire.Decode(req.Args, &to) != nil || to.Port < 1 || to.Port > 65535 {
		conn.Abort()
	} else {
		h.handle(l.life, to, conn)
		_ = conn.Close()
	}
	<-conn.Done()
}

// SetNetwork tells the guest of the gate's CA and of the host's ports. It adds the
// host's authorities, since most TLS passes the gate unopened.
func (l *Link) SetNetwork(ctx context.Context, network wire.Network) error {
	network.HostCAs, network.Trust = hostcas.List(), Trust(network)
	known := wire.KnownNetwork{Trust: network.Trust, HostPorts: slices.Clone(network.HostPorts)}
	if has := l.network.Swap(nil); has == nil || has.Trust != known.Trust || !slices.Equal(has.HostPorts, known.HostPorts) {
		// An agent that lacks the first call is told all, too.
		var done bool
		if l.do(ctx, wire.OpKnownNetwork, known, &done, shortAnswer) != nil || !done {
			if err := l.do(ctx, wire.OpNetwork, network, nil, shortAnswer); err != nil {
				return err
			}
		}
	}
	l.network.Store(&known)
	return nil
}

var hostTrust = sync.OnceValue(func() [sha256.Size]byte { return sha256.Sum256(bytes.Join(hostcas.List(), nil)) })

// Trust is a digest of the authorities and the browser's policy that SetNetwork gives a guest.
func Trust(network wire.Network) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%x %v %v %s", hostTrust(), network.BrowserDebugging, network.BrowserExtensions, network.CA)))
}

// Protected reports whether a path of the guest is config that its user cannot change.
func (*Link) Protected(name string) bool {
	const home = "/home/user/"
	if name = strings.TrimPrefix(name, "~/"); !path.IsAbs(name) {
		name = home + name
	}
	name = path.Clean(name)
	under := func(name string) func(string) bool {
		return func(entry string) bool { return strings.HasPrefix(name+"/", strings.TrimSuffix(entry, "/")+"/") }
	}
	return slices.ContainsFunc(wire.ProtectedSystem, under(name)) ||
		slices.ContainsFunc(wire.ProtectedHome, under(strings.TrimPrefix(name, home)))
}
