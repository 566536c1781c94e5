package gitrepo

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

var (
	// A token is as often the user's name as the password.
	webLogin   = regexp.MustCompile(`(?i)((?:https?|ftps?|socks\w*)://)[^/\s]*@`)
	otherLogin = regexp.MustCompile(`(://[^/\s:@]*):[^/\s]*@`)
	proxyLogin = regexp.MustCompile(`^[^/\s]*@`)
	secretKey  = regexp.MustCompile(`(?i)extraheader|cookie|pass|token|secret|api-?key|credential`)
	// These two match paths below .git.
	holdsURLs   = regexp.MustCompile(`(^|/)(logs/|FETCH_HEAD[^/]*$)|^(remotes|branches)/|^[^/]*credential[^/]*$`)
	freelyNamed = regexp.MustCompile(`(^|/)(refs|logs|hooks)/`)
	// continuation carries a value on to the next line.
	continuation = regexp.MustCompile(`\\\r?\n`)
)

// MayHoldCredentials reports whether p is a file of git's that Scrub should see.
func MayHoldCredentials(p string) bool {
	rest, ok := Inside(p)
	if !ok {
		return strings.HasPrefix(path.Base(p), ".gitconfig")
	}
	return isConfigOrCopy(rest) || holdsURLs.MatchString(rest)
}

func isConfigOrCopy(rest string) bool {
	return isConfig(rest) || strings.Contains(strings.ToLower(path.Base(rest)), "config") && !freelyNamed.MatchString(rest)
}

// Scrub returns the content of such a file without its logins, tokens and
// credential helpers. It fails for a config that it cannot read.
func Scrub(p string, content []byte) ([]byte, error) {
	content = []byte(scrubURLs(string(content)))
	if rest, ok := Inside(p); ok && !isConfigOrCopy(rest) {
		return content, nil
	}
	if joined := continuation.ReplaceAllString(string(content), ""); scrubURLs(joined) != joined {
		content = []byte(scrubURLs(joined))
	}
	parsed, err := parseConfig(content)
	if err != nil {
		return nil, err
	}
	changed := parsed.HasSection("credential")
	parsed.RemoveSection("credential")
	for _, section := range parsed.Sections {
		changed = scrubOptions(&section.Options) || changed
		for _, sub := range section.Subsections {
			changed = scrubOptions(&sub.Options) || changed
		}
	}
	// A login that was commented out is still a login.
	if !changed && !secretKey.Match(content) {
		return content, nil
	}
	var out bytes.Buffer
	err = config.NewEncoder(&out).Encode(parsed)
	return out.Bytes(), err
}

func parseConfig(content []byte) (*config.Config, error) {
	parsed := config.New()
	return parsed, config.NewDecoder(bytes.NewReader(bytes.TrimPrefix(content, []byte("\ufeff")))).Decode(parsed)
}

func scrubURLs(text string) string {
	return otherLogin.ReplaceAllString(webLogin.ReplaceAllString(text, "$1"), "$1@")
}

func scrubOptions(options *config.Options) (changed bool) {
	before := len(*options)
	*options = slices.DeleteFunc(*options, func(o *config.Option) bool { return secretKey.MatchString(o.Key) })
	for _, o := range *options {
		clean := scrubURLs(o.Value)
		if o.IsKey("proxy") {
			clean = proxyLogin.ReplaceAllString(clean, "")
		}
		changed, o.Value = changed || clean != o.Value, clean
	}
	return changed || len(*options) != before
}
