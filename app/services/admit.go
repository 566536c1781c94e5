package services

import (
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
)

const (
	// ticketPath starts the path of the owner's URL. The secret follows.
	ticketPath = "/.belljar/"
	cookieName = "belljar_link"
)

// visit is a request that a link has let in.
type visit struct {
	// prefix is the ticket's part of the path, if it has one.
	prefix string
	// byCookie says that it comes from a browser in which the owner opened the link.
	byCookie bool
	// atSite says that its Host is the link's alone, and so are its cookies.
	atSite bool
	// page says that a browser will show the answer.
	page bool
}

var (
	errNoSecret = fault.New(fault.Unauthorized, "This request does not have the link's secret.").
			WithHint("Send the link's headers. For a browser, the owner makes a link with `belljar link` and opens the whole of its URL.")
	errAgentsLink = fault.New(fault.Forbidden, "An agent's link does not open in a browser, where the sandbox's page would be outside its gate.").
			WithHint("The owner can make one that does with `belljar link`.")
	errOtherOrigin = fault.New(fault.Forbidden, "Web pages of other origins cannot use this link.")
	// A service worker would see the secret in the URL when that is opened again, and outlast the link.
	errWorker = fault.New(fault.Forbidden, "A link's page cannot install a service worker.")
)

func (l *link) admit(r *http.Request) (v visit, err error) {
	host, mode := strings.ToLower(r.Host), r.Header.Get("Sec-Fetch-Mode")
	v.atSite, v.page = host == l.site, mode == "navigate"
	if !v.atSite && host != l.address.String() {
		return v, fault.New(fault.Forbidden, "The request's Host is not this link's address.")
	}
	byHeader := l.isSecret(r.Header.Get(client.LinkHeader))
	if rest, found := strings.CutPrefix(r.URL.EscapedPath(), ticketPath); found && l.maker.Owner {
		if ticket, _, _ := strings.Cut(rest, "/"); l.isSecret(ticket) {
			v.prefix = ticketPath + ticket
			// An older browser does not say what a request is for.
			v.page = v.page || mode == "" && !byHeader && strings.Contains(r.Header.Get("Accept"), "text/html")
		}
	}
	v.byCookie = v.atSite && l.maker.Owner && slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return l.isSecret(c.Value) })
	switch {
	case !byHeader && v.prefix == "" && !v.byCookie:
		return v, errNoSecret
	case v.page && !l.maker.Owner:
		return v, errAgentsLink
	case !byHeader && v.prefix == "" && fromElsewhere(r, v):
		return v, errOtherOrigin
	case r.Header.Get("Service-Worker") != "":
		return v, errWorker
	}
	return v, l.ended()
}

func (l *link) isSecret(given string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(l.secret)) == 1
}

// fromElsewhere reports whether another origin's page made the request. That may
// only lead the person to a page, as a sign-in does when it returns.
func fromElsewhere(r *http.Request, v visit) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none" && (!v.page || r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document")
	}
	origin := r.Header.Get("Origin")
	return origin != "" && !strings.EqualFold(origin, "http://"+r.Host)
}

// lead takes a browser to the link's own site, and there trades the ticket for a
// cookie. So the guest's page has the root of its origin, and never sees the secret.
func (l *link) lead(w http.ResponseWriter, r *http.Request, v visit) {
	rest := "/" + strings.TrimPrefix(strings.TrimPrefix(r.URL.RequestURI(), v.prefix), "/")
	if v.atSite {
		http.SetCookie(w, &http.Cookie{Name: cookieName, Value: l.secret, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	} else {
		rest = ticketPath + l.secret + rest
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Location", "http://"+l.site+rest)
	w.WriteHeader(http.StatusSeeOther)
}
