package gate

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"belljar/app/rules"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// conn is one connection of the guest, from its decision to its end.
type conn struct {
	*Gate
	ctx    context.Context
	cancel context.CancelFunc
	disarm func() bool
	config *settings.Config

	tunnel Conn
	guest  *stream
	host   string
	port   int
	// site is set once the connection is allowed, and its uploads count.
	site string

	// approved means that the owner's answer stands in for a rule.
	approved atomic.Bool
	ended    atomic.Bool
	early    atomic.Pointer[attempt]
}

func newConn(ctx context.Context, g *Gate, to wire.Dial, tunnel Conn) *conn {
	c := &conn{Gate: g, config: g.options.Config(), tunnel: tunnel, port: to.Port}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.disarm = context.AfterFunc(c.ctx, tunnel.Abort)
	c.guest = &stream{Conn: fromGuest{tunnel, c}}
	return c
}

// fromGuest counts what the guest sends, and notices when it has gone.
type fromGuest struct {
	Conn
	c *conn
}

func (f fromGuest) Read(p []byte) (int, error) {
	n, err := f.Conn.Read(p)
	f.c.countUpload(n)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded) {
		f.c.cancel()
	}
	return n, err
}

func (c *conn) close() {
	if c.disarm() {
		_ = c.tunnel.Close()
	}
	c.cancel()
}

func (c *conn) abort() {
	c.tunnel.Abort()
	c.cancel()
}

// drop refuses a connection on which no page can be shown.
func (c *conn) drop(host, reason string) {
	c.noteDenied(host, "", reason)
	c.abort()
}

// end cuts a connection that was allowed until now.
func (c *conn) end(reason string) {
	if c.ctx.Err() == nil && !c.ended.Swap(true) {
		c.noteEnded(reason)
	}
	c.abort()
}

func (c *conn) decide() rules.Decision { return c.rules.Load().Decide(c.host, c.port) }

func (c *conn) endpoint() string { return rules.Authority(c.host, c.port) }

func (c *conn) run() {
	decision := c.decide()
	if decision.Verdict == rules.Ask {
		decision = c.ask()
	}
	if decision.Verdict != rules.Allow {
		c.refuse(refusalOf(decision))
		return
	}
	route, _ := c.rules.Load().Route(c.host, c.port)
	way, err := c.plan(c.ctx, c.likelyScheme())
	if r, ok := errors.AsType[*refusal](err); ok {
		c.refuse(r)
		return
	}
	c.site = rules.Site(c.host)
	c.noteAllowed(decision.Reason)
	defer c.watch(func() { c.recheck(route) })()
	c.carry(c.connectEarly(way, err))
}

// ask holds the connection until the owner answers, or the rules do.
func (c *conn) ask() rules.Decision {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	defer c.watch(func() {
		if c.decide().Verdict != rules.Ask {
			cancel()
		}
	})()
	allowed := c.options.Ask(ctx, c.host, c.port)
	decision := c.decide()
	switch {
	case decision.Verdict != rules.Ask:
		return decision
	case allowed:
		c.approved.Store(true)
		return rules.Decision{Verdict: rules.Allow, Reason: "the owner allowed it"}
	}
	return rules.Decision{Reason: "the owner has not allowed it"}
}

func (c *conn) permits(d rules.Decision) bool {
	return d.Verdict == rules.Allow || d.Verdict == rules.Ask && c.approved.Load()
}

func (c *conn) recheck(route rules.Endpoint) {
	decision := c.decide()
	switch now, _ := c.rules.Load().Route(c.host, c.port); {
	case !c.permits(decision):
		c.end(decision.Reason)
	case now != route:
		c.end("its entry in hosts has changed")
	case decision.Verdict == rules.Allow:
		// A rule has taken over from the answer, and its removal must count.
		c.approved.Store(false)
	}
}

// carry finds out what an allowed connection speaks, and serves it accordingly.
func (c *conn) carry(early *attempt) {
	perRequest := c.decide().PerRequest
	if early.server != nil && !perRequest && (c.isHostPort() || serverSpeaksFirst(c.guest, early.server)) {
		c.passRaw()
		return
	}
	var patience time.Duration
	if early.err != nil || perRequest {
		patience = c.pagePatience()
	}
	switch speaks := sniff(c.guest, patience); {
	case speaks == speaksHTTP:
		c.proxyWeb(c.guest, "http")
	case speaks == speaksTLS && (c.mustOpen() || early.err != nil):
		if opened := c.openTLS("h2", "http/1.1"); opened != nil {
			c.proxyWeb(opened, "https")
		}
	case speaks == speaksTLS:
		c.passTLS()
	case speaks == speaksOther && perRequest:
		c.drop(c.host, onlyHTTP)
	case speaks == speaksOther:
		c.passRaw()
	case early.err != nil:
		c.abort()
	}
}

const onlyHTTP = "it has rules for methods or paths, and this is not HTTP"

// mustOpen reports whether the gate has to read what is inside TLS.
func (c *conn) mustOpen() bool {
	return c.decide().PerRequest || len(c.secretsKnownToHost(c.secrets())) > 0
}

func (c *conn) isHostPort() bool { return c.rules.Load().IsHostPort(c.host, c.port) }

// isNamed reports whether a name in SNI or Host is the one that was allowed. It
// goes to the server as it is, so it must not need mapping.
func (c *conn) isNamed(name string) bool {
	host, err := rules.ParseHost(name)
	ascii := !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
	return err == nil && ascii && host == c.host || c.isHostPort()
}

// otherName is the reason for refusing a name that isNamed does not accept.
func (c *conn) otherName() string { return "it was asked for on a connection to " + c.endpoint() }
