package services

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/sandbox"
)

// partingTime is how long a client has to read why its request was ended.
const partingTime = 500 * time.Millisecond

func (l *link) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, _ := r.Context().Value(connKey{}).(net.Conn)
	_ = conn.SetWriteDeadline(time.Time{}) // An earlier request may have been ended.
	v, err := l.admit(r)
	if err != nil {
		refuse(w, v, err)
		return
	}
	if v.page && (v.prefix != "" || !v.atSite) {
		l.lead(w, r, v)
		return
	}
	allowed, leave := l.access()
	defer leave()
	if allowed.Err() != nil {
		refuse(w, v, context.Cause(allowed))
		return
	}
	// A client that reads nothing must not hold on.
	defer context.AfterFunc(allowed, func() { _ = conn.SetDeadline(time.Now().Add(partingTime)) })()
	ctx, cancel := sandbox.Within(r.Context(), allowed)
	defer cancel()

	_ = http.NewResponseController(w).EnableFullDuplex() // It works for HTTP/1, which is all that is served.
	proxy := httputil.ReverseProxy{
		Transport: l.transport, FlushInterval: -1, ErrorLog: l.server.ErrorLog,
		Rewrite:        func(p *httputil.ProxyRequest) { l.inward(p, v) },
		ModifyResponse: func(answer *http.Response) error { return outward(answer, "http://"+r.Host, v) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if _, worded := errors.AsType[*fault.Error](err); !worded {
				err = fault.New(fault.GuestFailed, "The service broke off, or does not speak HTTP.").WithHint("For another protocol, the owner can use `belljar forward`.")
			}
			refuse(w, v, cmp.Or(context.Cause(allowed), err))
		},
	}
	proxy.ServeHTTP(w, r.WithContext(ctx))
}

// inward makes a request look as if it came from the guest's own localhost, which is
// all that many servers answer to. It keeps Belljar's secrets from the guest.
func (l *link) inward(p *httputil.ProxyRequest, v visit) {
	out, header, inside := p.Out.URL, p.Out.Header, "localhost:"+strconv.Itoa(l.to.Port)
	// Clients repeat their URL anywhere, as one for MCP does when it is asked to sign in.
	scrub := strings.NewReplacer(ticketPath+l.secret, "", l.secret, "").Replace
	out.Scheme, out.Host, p.Out.Host = "http", inside, inside
	out.Path, out.RawPath, out.RawQuery = scrub(out.Path), scrub(out.RawPath), scrub(p.In.URL.RawQuery)
	header.Del(client.LinkHeader)
	for _, values := range header {
		for i := range values {
			values[i] = scrub(values[i])
		}
	}
	for _, name := range []string{"Origin", "Referer"} {
		if rest, own := strings.CutPrefix(header.Get(name), "http://"+p.In.Host); own && (rest == "" || rest[0] == '/') {
			header.Set(name, "http://"+inside+rest)
		}
	}
	header["Authorization"] = slices.DeleteFunc(header["Authorization"], func(value string) bool {
		return slices.ContainsFunc(strings.Fields(value), l.keeper.IsCredential)
	})
	cookies := slices.DeleteFunc(strings.Split(strings.Join(header["Cookie"], "; "), ";"), isLinkCookie)
	header.Del("Cookie")
	if line := strings.TrimSpace(strings.Join(cookies, ";")); line != "" && v.atSite {
		header.Set("Cookie", line)
	}
}

func isLinkCookie(cookie string) bool { return isNamed(cookie, cookieName) }

// isNamed reports whether a cookie, or one of its attributes, has this name.
func isNamed(pair, name string) bool {
	given, _, _ := strings.Cut(pair, "=")
	return strings.EqualFold(strings.TrimSpace(given), name)
}

// outward keeps an answer's cookies and redirects to the link, whose origin is outside.
func outward(answer *http.Response, outside string, v visit) error {
	header := answer.Header
	cookies := header["Set-Cookie"]
	header.Del("Set-Cookie")
	for _, cookie := range cookies {
		if parts := strings.Split(cookie, ";"); v.atSite && !isLinkCookie(parts[0]) {
			attributes := slices.DeleteFunc(parts[1:], func(part string) bool { return isNamed(part, "Domain") })
			header.Add("Set-Cookie", strings.Join(parts[:1+len(attributes)], ";"))
		}
	}
	if _, found := header["Location"]; !found {
		return nil
	}
	asked := answer.Request.URL
	to, err := asked.Parse(header.Get("Location"))
	switch {
	case err == nil && isInside(to, asked):
		to.Scheme, to.Host, to.User, to.Path = "", "", nil, cmp.Or(to.Path, "/")
		header.Set("Location", outside+v.prefix+to.String())
	case !v.byCookie && answer.StatusCode/100 == 3:
		// A program on this computer would follow it past the gate, with the link's headers.
		return fault.New(fault.GuestFailed, "The service redirects to %.200q, which is outside the link.", header.Get("Location")).
			WithHint("Only a browser with the owner's link follows that.")
	}
	return nil
}

func isInside(to, asked *url.URL) bool {
	return to.Scheme == "http" && cmp.Or(to.Port(), "80") == asked.Port() &&
		slices.Contains([]string{"localhost", "127.0.0.1", "0.0.0.0", "::1"}, strings.ToLower(to.Hostname()))
}

// refuse answers as the API does, or for a person in plain text.
func refuse(w http.ResponseWriter, v visit, err error) {
	f, header := fault.From(err), w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	if v.page {
		http.Error(w, f.Detail+"\n"+f.Hint, f.Code.Status())
		return
	}
	header.Set("Content-Type", "application/problem+json")
	w.WriteHeader(f.Code.Status())
	_ = json.NewEncoder(w).Encode(map[string]any{ // It fails only if the client has gone.
		"title": http.StatusText(f.Code.Status()), "status": f.Code.Status(), "code": f.Code, "detail": f.Detail, "hint": f.Hint,
	})
}
