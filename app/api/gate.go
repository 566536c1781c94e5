package api

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/remotes"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/app/viewerlinks"
)

// ticket is what a viewer's credential stands for.
type ticket struct {
	sandboxID string
	// maker made the link, which never reaches further than its maker does.
	maker  *tokens.Caller
	grants []Grant
	// life ends when the link is revoked.
	life context.Context
	// link is for the viewer's own routes.
	link *viewerlinks.Pass
}

// pass is what the gate found out about a request.
type pass struct {
	route   string
	caller  *tokens.Caller
	ticket  *ticket
	sandbox *sandbox.Sandbox
	// deletedID stands in for sandbox on a route that takes a deleted one.
	deletedID string
	// linkLife ends with the Cua link that the request came by, if it did.
	linkLife context.Context
	// far is set if the request is for another machine, and relayed if it is from one.
	far     *far
	relayed bool
}

type passKey struct{}

func passOf(ctx context.Context) *pass {
	if p, ok := ctx.Value(passKey{}).(*pass); ok {
		return p
	}
	return &pass{}
}

// callerOf is the holder of the request's token, or the maker of its ticket.
func callerOf(ctx context.Context) *tokens.Caller { return passOf(ctx).caller }

// ticketOf is nil unless the request came with a viewer ticket.
func ticketOf(ctx context.Context) *ticket { return passOf(ctx).ticket }

// sandboxOf is the sandbox that {ref} names. The caller may use it, and ctx ends
// as soon as that is no longer so.
func sandboxOf(ctx context.Context) *sandbox.Sandbox { return passOf(ctx).sandbox }

// requireOwner guards an owner-only field. A ticket never passes.
func requireOwner(ctx context.Context, what string) error {
	if p := passOf(ctx); p.ticket == nil && p.caller != nil && p.caller.Owner {
		return nil
	}
	return tokens.OwnerOnly(what)
}

// ServeHTTP checks Host and Origin before any routing.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	// A guest's file must never run as a page of this origin.
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")

	x, r := s.newExchange(w, r)
	defer s.recoverPanic(x, r)
	if err := s.checkOrigin(r); err != nil {
		s.fail(x, r, err)
		return
	}
	s.mux.ServeHTTP(x, r)
}

// checkOrigin keeps web pages out, whether they call across origins or rebind
// their own name to loopback.
func (s *Server) checkOrigin(r *http.Request) error {
	if r.TLS != nil {
		return s.checkTLS(r)
	}
	host := strings.ToLower(r.Host)
	if !s.isOwnHost(r, host) {
		return fault.New(fault.Forbidden, "The request's Host is not this daemon's address.").WithHint("Use %s.", s.URL())
	}
	for _, origin := range r.Header.Values("Origin") {
		if strings.ToLower(origin) != "http://"+host {
			return fault.New(fault.Forbidden, "Web pages of other origins cannot call Belljar.")
		}
	}
	return nil
}

// guard lets through the requests that have the access which a route needs.
func (s *Server) guard(need access, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p := &pass{route: r.Pattern, relayed: isRelayed(r)}
		r = r.WithContext(context.WithValue(r.Context(), passKey{}, p))
		if need.role == RolePublic {
			next.ServeHTTP(w, r)
			return
		}
		err := s.admit(p, need, r)
		if p.ticket != nil {
			defer p.ticket.link.Close()
		}
		if err != nil {
			s.fail(w, r, err)
			return
		}
		defer p.caller.OpenCalls.Add(-1)
		if open, config := p.caller.OpenCalls.Add(1), exchangeOf(w).config; !p.caller.Owner && int(open) > settings.OpenCalls.In(config) {
			s.fail(w, r, settings.OpenCalls.Refusal(config, fault.NoCapacity, "The number of this token's open calls"))
			return
		}
		ctx, leave := s.untilHalted(r.Context(), need, r)
		defer leave()
		ctx, release := p.bind(ctx, need)
		defer release()
		if ctx.Err() != nil {
			s.fail(w, r, context.Cause(ctx))
			return
		}
		defer exchangeOf(w).endWith(ctx)()
		if p.relayed {
			w.Header().Set(remotes.RoleHeader, remotes.RoleOf(p.caller.Owner))
		}
		if p.far != nil && !need.here {
			s.relay(w, r.WithContext(ctx), need)
			return
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func (s *Server) admit(p *pass, need access, r *http.Request) (err error) {
	if link := linkSecret(need, r); remotes.IsLink(link) {
		return s.admitFarLink(p, need, r, link)
	}
	if need.cuaLink {
		return s.admitCuaLink(p, r)
	}
	if err := s.identify(p, credential(r)); err != nil {
		return err
	}
	switch {
	case need.role == RoleOwner && !p.caller.Owner:
		p.sandbox, _ = s.Sandboxes.Find(p.caller, r.PathValue("ref")) // For the alert, if the route has one.
		return requireOwner(r.Context(), "this route")
	case p.ticket != nil && (need.grant == "" || !slices.Contains(p.ticket.grants, need.grant)):
		return fault.New(fault.Forbidden, "This viewer link does not allow that.").WithHint("Ask for a link that does.")
	case p.caller.Only != "" && !strings.Contains(r.Pattern, sandboxPath):
		return fault.New(fault.Forbidden, "This token is for one sandbox, and for nothing else.")
	}
	if err := s.admitFar(p, need, r); err != nil || p.far != nil || !strings.Contains(r.Pattern, sandboxPath) {
		return err
	}
	p.sandbox, err = s.Sandboxes.Find(p.caller, r.PathValue("ref"))
	// The answer is the same whether or not the maker has a sandbox of that name.
	if p.ticket != nil && r.PathValue("ref") != p.ticket.sandboxID && (err != nil || p.sandbox.ID() != p.ticket.sandboxID) {
		return fault.New(fault.Forbidden, "This viewer link is for another sandbox.")
	}
	if need.deleted && (p.ticket == nil || p.ticket.link.Past) && p.caller.Owner && fault.Is(err, fault.NotFound) {
		return s.findDeleted(p, r.PathValue("ref"), err)
	}
	return err
}

func (s *Server) identify(p *pass, secret string) error {
	const hint = "Send `Authorization: Bearer TOKEN`, with the content of agent.token or owner.token from Belljar's home folder."
	if secret == "" {
		return fault.New(fault.Unauthorized, "The request has no token.").WithHint(hint)
	}
	if p.caller = s.Tokens.Verify(secret); p.caller != nil {
		return nil
	}
	if s.redeem != nil {
		t, err := s.redeem(secret)
		if err != nil {
			return err
		}
		if t != nil {
			p.ticket, p.caller = t, t.maker
			return nil
		}
	}
	return fault.New(fault.Unauthorized, "The token is not valid.").WithHint(hint)
}

// credential is the request's token or ticket. Neither is ever in the URL.
func credential(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	for _, list := range r.Header.Values("Sec-WebSocket-Protocol") {
		for protocol := range strings.SplitSeq(list, ",") {
			if secret, ok := strings.CutPrefix(strings.TrimSpace(protocol), client.TicketProtocol); ok {
				return secret
			}
		}
	}
	return ""
}

// bind returns a context that ends as soon as anything that let the request in
// is taken back.
func (p *pass) bind(ctx context.Context, need access) (context.Context, func()) {
	ctx, leaveCaller := sandbox.Within(ctx, p.caller.Context())
	leaveTicket, leaveSandbox := func() {}, func() {}
	if p.ticket != nil {
		ctx, leaveTicket = sandbox.Within(ctx, p.ticket.life)
	} else if p.linkLife != nil {
		ctx, leaveTicket = sandbox.Within(ctx, p.linkLife)
	}
	if p.sandbox != nil && need.status {
		ctx, leaveSandbox = p.sandbox.StatusAccess(ctx, p.caller)
	} else if p.sandbox != nil {
		ctx, leaveSandbox = p.sandbox.Access(ctx, p.caller)
	}
	return ctx, func() { leaveSandbox(); leaveTicket(); leaveCaller() }
}
