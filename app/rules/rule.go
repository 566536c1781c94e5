// Package rules reads network rules as people type them, and decides what they
// allow. It never touches the network.
package rules

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"belljar/app/fault"
)

const maxRuleBytes = 2048

// Rule is one entry of an allow or deny list.
type Rule struct {
	Method   string // empty for any
	Wildcard bool   // the names below Host, not Host itself
	Host     string // as from ParseHost
	Port     int    // 0 for 80 and 443
	Path     string // empty for any
}

var methods = strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS QUERY PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH")

// schemePorts holds the port that each scheme stands for. A web address means
// its site, so that a pasted one gives the same rule as the bare name.
var schemePorts = map[string]int{"http": 0, "https": 0, "ws": 0, "wss": 0, "ssh": 22, "sftp": 22, "git": 9418}

// Parse reads a rule such as "HTTPS://Example.com/", "*.example.org",
// "example.net:22" or "GET api.example.com/repos/*". Its error quotes the rule.
func Parse(text string) (Rule, error) {
	rule, err := parseRule(text)
	if err != nil {
		return Rule{}, refusal("rule", text, err).
			WithHint("Rules look like example.com, *.example.org, example.net:22 or GET api.example.com/repos/*.")
	}
	return rule, nil
}

func refusal(what, text string, why error) *fault.Error {
	return fault.New(fault.Invalid, "The %s %.120q is refused: %v.", what, text, why)
}

// words splits at spaces, the invisible ones that come with a paste included.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' })
}

func parseRule(text string) (rule Rule, err error) {
	fields := words(text)
	if len(fields) == 2 && slices.Contains(methods, strings.ToUpper(fields[0])) {
		rule.Method, fields = strings.ToUpper(fields[0]), fields[1:]
	}
	switch {
	case len(fields) == 0:
		return rule, errors.New("it is empty")
	case len(fields) > 1:
		return rule, errors.New("it must be one host, after one HTTP method at most")
	}
	if err := rule.readTarget(fields[0]); err != nil {
		return rule, err
	}
	if len(rule.String()) > maxRuleBytes {
		return rule, fmt.Errorf("it is longer than %d bytes", maxRuleBytes)
	}
	return rule, rule.checkReach()
}

func (r *Rule) readTarget(text string) (err error) {
	text, _, _ = strings.Cut(text, "#")
	if strings.Contains(text, "?") {
		return errors.New("rules do not look at a query, so leave out the ? and what follows it")
	}
	scheme, rest, found := strings.Cut(text, "://")
	if !found || strings.Contains(scheme, "/") {
		scheme, rest = "https", text
	}
	authority, path, _ := strings.Cut(rest, "/")
	if err := r.readAuthority(authority); err != nil {
		return err
	}
	if r.Port == 0 {
		if r.Port, found = schemePorts[strings.ToLower(scheme)]; !found {
			return errors.New("its scheme has no known port, so write host:port")
		}
	}
	if IsAddress(r.Host) && len(path) <= 3 && path != "" && strings.Trim(path, "0123456789") == "" {
		return errors.New("a range of addresses is not a rule, so name each address")
	}
	r.Path, err = parsePath("/" + path)
	return err
}

func (r *Rule) readAuthority(text string) (err error) {
	if strings.Contains(text, "@") {
		return errors.New("a rule holds no user name, so leave out the @ and what is before it")
	}
	if strings.Count(text, ":") == 1 || strings.Contains(text, "]:") {
		colon := strings.LastIndexByte(text, ':')
		port, err := strconv.ParseUint(text[colon+1:], 10, 16)
		if err != nil || port == 0 {
			return errors.New("its port must be a number from 1 to 65535")
		}
		text, r.Port = text[:colon], int(port)
	}
	if text == "*" {
		return errors.New(`to cover every site, set the network's "default" instead`)
	}
	if text, r.Wildcard = strings.CutPrefix(text, "*."); strings.Contains(text, "*") {
		return errors.New("a * stands only at the start of a name, before a dot")
	}
	// A program may spell an address so, but a person means a port.
	if number := strings.TrimSuffix(text, "."); number != "" && strings.Trim(number, "0123456789") == "" {
		return fmt.Errorf("%.20s is only a number, so put a host before the port, as in 127.0.0.1:%.20[1]s", number)
	}
	r.Host, err = parseHost(text)
	return err
}

func (r Rule) checkReach() error {
	switch {
	case r.Wildcard && IsAddress(r.Host):
		return errors.New("an IP address has no names below it")
	case r.Wildcard && sharedBelow(r.Host), isTopLevel(r.Host):
		return fmt.Errorf("%s is a public suffix, under which anyone can have a site", r.Host)
	}
	return nil
}

// String is the rule's tidy spelling, which Parse reads back to the same rule.
func (r Rule) String() string {
	text := Authority(r.Host, r.Port) + r.Path
	if r.Wildcard {
		text = "*." + text
	}
	return strings.TrimSpace(r.Method + " " + text)
}

// Authority joins a host and a port as in a URL. Port 0 is left out.
func Authority(host string, port int) string {
	return strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(port)), ":0")
}

// IsWebPort reports whether a bare host covers the port.
func IsWebPort(port int) bool { return port == 80 || port == 443 }

func (r Rule) ports() []int {
	if r.Port == 0 {
		return []int{80, 443}
	}
	return []int{r.Port}
}

// narrow reports whether the rule covers only some requests to its host.
func (r Rule) narrow() bool { return r.Method != "" || r.Path != "" }
