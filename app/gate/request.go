package gate

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"belljar/app/rules"
)

// maxOverrides bounds the combinations that one request makes the gate judge.
const maxOverrides = 8

// request is what the rules are asked about: the methods and paths that a server
// might act on, the real ones first.
type request struct{ methods, paths []string }

func readRequest(r *http.Request) request {
	q := request{[]string{r.Method}, []string{r.URL.EscapedPath()}}
	if q.paths[0] == "" {
		q.paths[0] = "/"
	}
	for name, values := range r.Header {
		for _, value := range values {
			switch strings.ToLower(strings.ReplaceAll(name, "_", "-")) {
			case "x-http-method-override", "x-http-method", "x-method-override":
				q.methods = append(q.methods, strings.ToUpper(value))
			case "x-original-url", "x-rewrite-url":
				path, _, _ := strings.Cut(value, "?")
				q.paths = append(q.paths, path)
			}
		}
	}
	for pair := range strings.FieldsFuncSeq(r.URL.RawQuery, func(c rune) bool { return c == '&' || c == ';' }) {
		query, _ := url.ParseQuery(pair) // A server cannot read a broken pair either.
		if method := query.Get("_method"); method != "" {
			q.methods = append(q.methods, strings.ToUpper(strings.TrimSpace(method)))
		}
	}
	return q
}

func (q request) String() string { return printable(q.methods[0] + " " + q.paths[0]) }

// judge returns nil if the rules allow the request however it is taken.
func (c *conn) judge(q request) *refusal {
	if len(q.methods)+len(q.paths) > maxOverrides {
		return &refusal{reason: "it overrides its method or path too often", remedy: noRemedy, request: q.String()}
	}
	set := c.rules.Load()
	for _, method := range q.methods {
		for _, path := range q.paths {
			if decision := set.DecideRequest(c.host, c.port, method, path); !c.permits(decision) {
				r := refusalOf(decision)
				r.request = printable(method + " " + path)
				return r
			}
		}
	}
	return nil
}

// checkTarget holds a request to the name and port of its connection.
func (c *conn) checkTarget(r *http.Request) *refusal {
	if r.Method == http.MethodConnect || r.URL.Opaque != "" {
		return &refusal{reason: "it asks the server to act as a proxy", remedy: noRemedy}
	}
	named := url.URL{Host: r.Host}
	samePort := named.Port() == "" || named.Port() == strconv.Itoa(c.port)
	// HTTP/1.0 may leave the name out, and then the gate fills it in.
	if r.Host == "" || c.isNamed(named.Hostname()) && samePort {
		return nil
	}
	if !samePort && c.isNamed(named.Hostname()) {
		return &refusal{reason: c.otherName(), remedy: noRemedy, request: printable("Host: " + r.Host)}
	}
	return &refusal{host: printable(named.Hostname()), reason: c.otherName(), remedy: noRemedy}
}

// authority is the connection's host as a URL of the scheme has it.
func (c *conn) authority(scheme string) string {
	if scheme == "http" && c.port == 80 || scheme == "https" && c.port == 443 {
		return rules.Authority(c.host, 0)
	}
	return c.endpoint()
}
