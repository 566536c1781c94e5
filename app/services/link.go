package services

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/guest/wire"
)

const (
	defaultTTLS = 3600
	// endedKept is how many links go on listening after their end, to say what happened.
	endedKept = 32
	// wholeLoopback says that a program can listen anywhere in 127.0.0.0/8.
	wholeLoopback = runtime.GOOS != "darwin"
)

const askAgain = "Ask for a new link."

var (
	errRevoked = fault.New(fault.Unauthorized, "This link was withdrawn.").WithHint(askAgain)
	errExpired = fault.New(fault.Unauthorized, "This link has expired.").WithHint(askAgain)
)

// link is a web server of its own. Browsers keep cookies apart by host, whatever
// the port, so no two links show a page on the same host, and none on the API's.
type link struct {
	client.ServiceLink
	keeper *Keeper
	box    Sandbox
	maker  *tokens.Caller
	to     wire.Endpoint
	secret string
	// life ends, with the reason, when the link stops working.
	life context.Context
	end  context.CancelCauseFunc

	address netip.AddrPort
	// site is the host and port that has the link's pages and cookies. Where links
	// share an address it is a name under .localhost, which only browsers must know.
	site      string
	server    *http.Server
	transport *http.Transport
}

// Link makes a link to a service. It reaches no further than its maker does.
func (k *Keeper) Link(box Sandbox, maker *tokens.Caller, service string, to wire.Endpoint, req client.ServiceLinkRequest) (client.ServiceLink, error) {
	config := k.Config()
	ttlS := cmp.Or(req.TTLS, min(defaultTTLS, settings.ServiceLinkS.In(config)))
	switch {
	case ttlS < 0:
		return client.ServiceLink{}, fault.New(fault.Invalid, "A link cannot last %d seconds.", ttlS).WithHint("Leave ttl_s out for an hour.")
	case ttlS > settings.ServiceLinkS.In(config):
		return client.ServiceLink{}, settings.ServiceLinkS.Refusal(config, fault.Invalid, "ttl_s")
	case box.Context().Err() != nil:
		return client.ServiceLink{}, context.Cause(box.Context())
	}
	l := &link{keeper: k, box: box, maker: maker, to: to, secret: "bjs_" + rand.Text() + rand.Text()}
	expiresAt := time.Now().Add(time.Duration(ttlS) * time.Second).UTC().Truncate(time.Millisecond)
	l.ServiceLink = client.ServiceLink{ID: newID("sl_"), Service: service, Maker: maker.Name, ExpiresAt: expiresAt}
	if err := k.addLink(l, config); err != nil {
		return client.ServiceLink{}, err
	}
	note(box, maker, fmt.Sprintf("Made the link %s to the service %s", l.ID, service))
	made := l.ServiceLink
	made.URL, made.Headers = "http://"+l.address.String(), map[string]string{client.LinkHeader: l.secret}
	if maker.Owner {
		made.URL += ticketPath + l.secret
	}
	return made, nil
}

func (k *Keeper) addLink(l *link, config *settings.Config) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if made := those(k.links, func(other *link) bool { return other.maker.ID == l.maker.ID && other.ended() == nil }); len(made) >= settings.ServiceLinks.In(config) {
		return settings.ServiceLinks.Refusal(config, fault.NoCapacity, "The number of this token's service links")
	}
	ended := those(k.links, func(other *link) bool { return other.ended() != nil })
	for _, old := range ended[:max(len(ended)-endedKept, 0)] {
		_ = old.server.Close()
		k.links = slices.DeleteFunc(k.links, func(other *link) bool { return other == old })
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(k.nextAddress(), 0)))
	if err != nil {
		return fault.New(fault.Unavailable, "Belljar cannot listen: %v.", err).WithHint("Revoke some links, and try again.")
	}
	l.address = addressOf(listener)
	if l.site = l.address.String(); !k.ownAddresses {
		l.site = fmt.Sprintf("%s.localhost:%d", strings.ToLower(rand.Text()), l.address.Port())
	}
	l.begin()
	l.serve(listener, config)
	k.links = append(k.links, l)
	return nil
}

// nextAddress is random, so that a later link does not meet what a browser kept of an
// earlier one. It stays clear of 127.0.0.0/16, which other programs use. It needs mu.
func (k *Keeper) nextAddress() netip.Addr {
	if !k.ownAddresses {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	for {
		a := [4]byte{127}
		_, _ = rand.Read(a[1:]) // It never fails.
		address := netip.AddrFrom4(a)
		if a[1] != 0 && a[3] != 0 && a[3] != 255 && !slices.ContainsFunc(k.links, func(l *link) bool { return l.address.Addr() == address }) {
			return address
		}
	}
}

// begin ties the link's life to its time, its sandbox and its maker's access.
func (l *link) begin() {
	life, leaveMaker := sandbox.Within(l.box.Context(), l.maker.Context())
	life, leaveSandbox := l.box.StatusAccess(life, l.maker)
	life, stopTimer := context.WithDeadlineCause(life, l.ExpiresAt, errExpired)
	l.life, l.end = context.WithCancelCause(life)
	context.AfterFunc(l.life, func() { stopTimer(); leaveSandbox(); leaveMaker() })
}

// access ends with the link, and for an agent's at a takeover or a stop of all agents.
func (l *link) access() (context.Context, context.CancelFunc) {
	ctx, leave := l.box.Access(l.life, l.maker)
	if l.maker.Owner {
		return ctx, leave
	}
	ctx, leaveWorking := sandbox.Within(ctx, l.keeper.Working())
	return ctx, func() { leaveWorking(); leave() }
}

// ended looks at the wall clock too, as timers may stand still while the host sleeps.
func (l *link) ended() error {
	if !time.Now().Before(l.ExpiresAt) {
		l.end(errExpired)
	}
	return context.Cause(l.life)
}

type connKey struct{}

func (l *link) serve(listener net.Listener, config *settings.Config) {
	l.transport = &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return l.keeper.connect(l.life, share{l.box, l.maker.Owner}, l.to)
		},
		DisableCompression: true, MaxIdleConnsPerHost: 6, IdleConnTimeout: 30 * time.Second,
		MaxResponseHeaderBytes: int64(settings.HeaderBytes.In(config)),
	}
	l.server = &http.Server{
		Handler: l, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: settings.HeaderBytes.In(config),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		// What goes wrong here is a guest's doing, in a guest's words.
		ErrorLog: slog.NewLogLogger(l.keeper.Log.Handler(), slog.LevelDebug),

		DisableGeneralOptionsHandler: true,
	}
	go func() { _ = l.server.Serve(listener) }() // It ends when it is closed.
}

// linksOf returns the working links that the caller may revoke: the owner any, and an agent its own.
func (k *Keeper) linksOf(box Sandbox, caller *tokens.Caller) []*link {
	k.mu.Lock()
	defer k.mu.Unlock()
	return those(k.links, func(l *link) bool {
		return l.box == box && l.ended() == nil && (caller.Owner || caller.ID == l.maker.ID)
	})
}

// Links lists those that the caller may revoke, without their secrets.
func (k *Keeper) Links(box Sandbox, caller *tokens.Caller) client.ServiceLinkList {
	list := client.ServiceLinkList{Links: []client.ServiceLink{}}
	for _, l := range k.linksOf(box, caller) {
		list.Links = append(list.Links, l.ServiceLink)
	}
	return list
}

// Revoke ends a link and all that is open on it.
func (k *Keeper) Revoke(box Sandbox, caller *tokens.Caller, service, id string) error {
	for _, l := range k.linksOf(box, caller) {
		if sameID(l.ID, id) && sameID(l.Service, service) {
			l.end(errRevoked)
			note(box, caller, "Revoked the link "+l.ID)
			return nil
		}
	}
	return fault.New(fault.NotFound, "The service %.80q has no link %.80q.", service, id).WithHint("It may have expired or been revoked already.")
}
