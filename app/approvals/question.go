package approvals

import (
	"cmp"
	"strings"
	"unicode"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/rules"
	"belljar/app/secrets"
	"belljar/app/settings"
)

// Question is what an approval asks, in its one spelling.
type Question struct {
	Kind, Subject string
	// Host and Port are the parts of a host's Subject.
	Host string
	Port int
	// call keeps one safety check apart from every other.
	call string
	// files is an offer's, as JSON, so that questions can be compared.
	files string
}

// HostQuestion takes a host from rules.ParseHost.
func HostQuestion(host string, port int) Question {
	return Question{Kind: client.ApprovalHost, Subject: rules.Authority(host, port), Host: host, Port: port}
}

func (q Question) String() string {
	switch q.Kind {
	case client.ApprovalHost:
		return q.Subject
	case client.ApprovalTakeover:
		return "a takeover"
	case client.ApprovalFiles:
		return "a place to save " + q.Subject
	case client.ApprovalSafety:
		return "an action that its model's vendor warns of" // The subject may hold text to type.
	case client.ApprovalFolder:
		return "a folder: " + q.Subject
	}
	return "the " + q.Kind + " " + q.Subject
}

// Site is empty unless the names below the host's site have one owner, which is
// not so of an address or a public suffix.
func (q Question) Site() string {
	site := rules.Site(q.Host)
	if _, err := rules.Parse("*." + site); err != nil {
		return ""
	}
	return site
}

// Rules are those that cover the host, or with subdomains its whole site.
func (q Question) Rules(subdomains bool) []string {
	if !subdomains {
		return []string{q.Subject}
	}
	site := q.Site()
	if !rules.IsWebPort(q.Port) {
		site = rules.Authority(site, q.Port)
	}
	return []string{site, "*." + site}
}

// sharesSite reports whether an answer for q's subdomains covers other.
func (q Question) sharesSite(other Question) bool {
	return other.Site() == q.Site() && (other.Port == q.Port || rules.IsWebPort(other.Port) && rules.IsWebPort(q.Port))
}

func parseRequest(req client.ApprovalRequest, config *settings.Config) (q Question, reason string, err error) {
	if err := cmp.Or(
		settings.ApprovalTextBytes.Check(config, "The size of the subject", len(req.Subject)),
		settings.ApprovalTextBytes.Check(config, "The size of the reason", len(req.Reason)),
	); err != nil {
		return q, "", err
	}
	q, reason = Question{Kind: strings.ToLower(strings.TrimSpace(req.Kind)), Subject: oneLine(req.Subject)}, oneLine(req.Reason)
	switch q.Kind {
	case client.ApprovalHost:
		q, err = parseHost(strings.TrimSpace(req.Subject))
	case client.ApprovalSecret:
		q.Subject = strings.ToLower(q.Subject)
		err = secrets.CheckName(q.Subject)
	case client.ApprovalFolder, client.ApprovalImage:
		if q.Subject == "" {
			err = fault.New(fault.Invalid, "The subject must say which %s is needed.", q.Kind)
		}
	case client.ApprovalTakeover:
		q.Subject, reason = "", cmp.Or(reason, q.Subject)
	default:
		err = fault.New(fault.Invalid, "The kind must be host, folder, secret, image, takeover or files, not %.40q.", req.Kind)
	}
	return q, reason, err
}

// parseHost takes a host, host:port or a URL. With no port, it is HTTPS's.
func parseHost(subject string) (Question, error) {
	scheme, authority, found := strings.Cut(subject, "://")
	if !found || strings.ContainsAny(scheme, "/?#") {
		scheme, authority = "https", subject
	}
	if end := strings.IndexAny(authority, "/?#"); end >= 0 {
		authority = authority[:end]
	}
	rule, err := rules.Parse(scheme + "://" + authority)
	switch {
	case err != nil:
		return Question{}, fault.From(err).WithHint("Ask for one host, such as example.com or example.net:22.")
	case rule.Wildcard || rule.Method != "":
		return Question{}, fault.New(fault.Invalid, "An approval is for one host.").WithHint("The owner can extend the answer to its subdomains.")
	case rules.IsLocal(rule.Host):
		return Question{}, fault.New(fault.Invalid, "The host's own ports and private addresses cannot be asked for.").
			WithHint("The owner can add them with `belljar network --host-port` or --map.")
	case rule.Port == 0 && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "ws")):
		rule.Port = 80
	}
	return HostQuestion(rule.Host, cmp.Or(rule.Port, 443)), nil
}

// oneLine leaves an agent's text no way to hide or reorder a part of itself, or
// to pass for a line of the prompt.
func oneLine(text string) string {
	shown := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsGraphic(r) || r == '\u200C' || r == '\u200D': // Some scripts need the joiners.
			return r
		}
		return -1
	}, text)
	return strings.Join(strings.Fields(shown), " ")
}
