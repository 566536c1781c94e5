package api

import (
	"context"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/remotes"
	"belljar/app/settings"
)

var wholeSandboxID = regexp.MustCompile(`^sb_[a-z2-7]{16}$`)

// far is where a request leads that names something on another machine.
type far struct {
	*remotes.Seat
	// parameter is the part of the route that names it, and name is what the machine calls it.
	parameter, name string
	// link, if set, is sent in place of the seat's token.
	link string
	// sandbox is set for a route that is served here, and not relayed.
	sandbox *remotes.Sandbox
}

// farParameter is the part of a route that may be direct:machine:name, if it has one.
func farParameter(pattern string) string {
	switch {
	case strings.Contains(pattern, sandboxPath):
		return "ref"
	case strings.Contains(pattern, checkpointPath), pattern == "GET /v1/profiles/{name}", pattern == "GET /v1/pools/{name}":
		return "name"
	case pattern == "POST /v1/approvals/{id}":
		return "id"
	}
	return ""
}

// seats are the caller's at other machines. A call that came from another machine has none.
func (s *Server) seats(ctx context.Context) []*remotes.Seat {
	if passOf(ctx).relayed {
		return nil
	}
	return s.Remotes.Seats(callerOf(ctx))
}

// admitFar sets p.far if a token's request is for another machine.
func (s *Server) admitFar(p *pass, need access, r *http.Request) error {
	parameter := farParameter(r.Pattern)
	if parameter == "" || p.relayed || p.ticket != nil {
		return nil
	}
	ref := r.PathValue(parameter)
	if parameter == "ref" {
		var err error
		if ref, err = s.locate(r.Context(), ref); err != nil {
			return err
		}
	}
	location, name := remotes.Split(ref)
	if location == "" {
		return nil
	}
	seat, err := s.Remotes.Seat(p.caller, location)
	if err != nil {
		return err
	}
	if need.role == RoleOwner && !seat.Owner() && !need.here {
		return fault.New(fault.Forbidden, "That needs the owner token of %s, which is attached with an agent's.", location).
			WithHint("`belljar remote update --new-token` replaces it.")
	}
	p.far = &far{Seat: seat, parameter: parameter, name: name}
	if need.here {
		p.far.sandbox, err = seat.Sandbox(r.Context(), name)
	}
	return err
}

// locate returns the ID of another machine's sandbox for a bare name that only
// that one has, and any other ref as it is. A bare ID never leads to another
// machine, or one could claim the ID of a sandbox here that has just expired.
func (s *Server) locate(ctx context.Context, ref string) (string, error) {
	name := foldWord(ref)
	if name == "" || strings.Contains(name, ":") || wholeSandboxID.MatchString(name) {
		return ref, nil
	}
	theirs, _ := remotes.Sandboxes(ctx, s.seats(ctx), nil)
	theirs = slices.DeleteFunc(theirs, func(v client.Sandbox) bool { return !strings.EqualFold(v.Name, name) })
	if len(theirs) == 0 {
		return ref, nil
	}
	var refs []string
	if _, err := s.Sandboxes.Find(callerOf(ctx), name); !fault.Is(err, fault.NotFound) {
		refs = append(refs, client.Local+":"+name)
	}
	for _, v := range theirs {
		refs = append(refs, v.Ref)
	}
	if len(refs) > 1 {
		return "", fault.New(fault.Ambiguous, "%d sandboxes are named %s.", len(refs), name).WithHint("Write one of: %s.", strings.Join(refs, ", "))
	}
	return theirs[0].ID, nil
}

// admitFarLink lets in a viewer link or a Cua link of another machine, which checks it.
func (s *Server) admitFarLink(p *pass, need access, r *http.Request, link string) error {
	seat, secret, err := s.Remotes.Unwrap(link)
	if err != nil {
		return err
	}
	location, name := remotes.Split(r.PathValue("ref"))
	switch {
	case need.cuaLink:
		p.far = &far{Seat: seat, parameter: "secret", name: secret, link: secret}
	case need.grant == "":
		return fault.New(fault.Forbidden, "This viewer link does not allow that.").WithHint("Ask for a link that does.")
	case location != seat.Location():
		return fault.New(fault.Forbidden, "This viewer link is for another sandbox.")
	default:
		p.far = &far{Seat: seat, parameter: "ref", name: name, link: secret}
	}
	p.caller = seat.Caller
	return nil
}

// linkSecret is what would be the secret of a link.
func linkSecret(need access, r *http.Request) string {
	if need.cuaLink {
		return r.PathValue("secret")
	}
	return credential(r)
}

// place returns the seat at the machine that a create is for, or nil for this one.
func (s *Server) place(ctx context.Context, req client.CreateRequest) (*remotes.Seat, error) {
	if passOf(ctx).relayed {
		return nil, nil
	}
	on := remotes.PlaceOf(req, s.config())
	if on == client.Local {
		return nil, nil
	}
	return s.Remotes.Place(callerOf(ctx), on)
}

// isOwnHost reports whether a request's Host is one by which this daemon is reached. A
// daemon that calls through an SSH tunnel knows only the port of its own end. No web
// page can do the same, as it would have to send RelayHeader to another origin.
func (s *Server) isOwnHost(r *http.Request, host string) bool {
	if tunnel, err := netip.ParseAddrPort(host); err == nil && tunnel.Addr().IsLoopback() && isRelayed(r) {
		return true
	}
	own := []string{s.Address.String(), "localhost:" + strconv.Itoa(int(s.Address.Port()))}
	return slices.Contains(own, host) || slices.Contains(own, host+":80")
}

func isRelayed(r *http.Request) bool { return r.Header.Get(remotes.RelayHeader) != "" }

// checkTLS stands in for checkOrigin on the port for other machines, whose names for this one are unknown.
func (s *Server) checkTLS(r *http.Request) error {
	switch config, err := s.Settings.Current(); {
	case err != nil, settings.RemoteListen.In(config) == settings.ListenOff:
		return fault.New(fault.Forbidden, "This daemon's settings do not let other machines in.")
	case r.Header.Get("Origin") != "":
		return fault.New(fault.Forbidden, "Web pages cannot call Belljar on this port.")
	}
	return nil
}
