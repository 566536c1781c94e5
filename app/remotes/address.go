package remotes

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

var (
	// validName is the form of every name and ID, here and on other machines.
	validName  = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)
	validToken = regexp.MustCompile(`^[!-~]{1,1000}$`)
	// validLink is the form of a link's secret, which becomes part of a URL.
	validLink = regexp.MustCompile(`^[A-Za-z0-9_-]{1,256}$`)
	hexDigest = regexp.MustCompile(`[0-9a-f]{64}$`)
)

func fold(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// nameOf takes a machine's name or its location.
func nameOf(typed string) string { return strings.TrimPrefix(fold(typed), client.DirectPrefix) }

// Split takes direct:machine:name apart. Anything else is a name with no machine.
func Split(ref string) (location, name string) {
	if !client.IsRemote(ref) {
		return "", ref
	}
	machine, name, _ := strings.Cut(nameOf(ref), ":")
	return client.DirectPrefix + machine, name
}

// parseURL refuses an address to which a token would travel in the clear.
func parseURL(typed string, pinned bool) (string, error) {
	text := fold(typed)
	bare := !strings.Contains(text, "://")
	if bare {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		// It is not quoted, as a token may have been pasted into it.
		return "", fault.New(fault.Invalid, "That is not the address of a Belljar daemon.").
			WithHint("Give one like https://box.example:7734, or http://127.0.0.1:7740 for an SSH tunnel.")
	}
	host := u.Hostname()
	if host == "localhost" {
		host = "127.0.0.1"
	}
	ip, _ := netip.ParseAddr(host) // A name is not loopback.
	if bare && ip.IsLoopback() && !pinned {
		u.Scheme = "http"
	}
	if u.Scheme == "http" && !ip.IsLoopback() {
		return "", fault.New(fault.Invalid, "Plain HTTP would show the token to the network, and %.100q is not a loopback address.", host).
			WithHint("Use https, after `belljar remote listen` on that machine, or forward its port with `ssh -L`.")
	}
	port := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if bare {
		port = strconv.Itoa(settings.ListenPort)
	}
	return (&url.URL{Scheme: u.Scheme, Host: net.JoinHostPort(host, cmp.Or(u.Port(), port))}).String(), nil
}

func fingerprintOf(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// parseFingerprint also takes one as OpenSSL or a browser shows it.
func parseFingerprint(typed string) (string, error) {
	text := strings.NewReplacer(":", "", " ", "").Replace(fold(typed))
	digest := hexDigest.FindString(text)
	switch label := strings.TrimSuffix(text, digest); {
	case text == "":
		return "", nil
	case digest != "" && (label == "" || label == "sha256" || label == "sha256fingerprint="):
		return "sha256:" + digest, nil
	}
	return "", fault.New(fault.Invalid, "A fingerprint is sha256: and 64 hexadecimal digits.").WithHint(fingerprintHint)
}

const fingerprintHint = "`belljar remote listen` on that machine shows its own."

// parseToken drops what an editor or a paste adds.
func parseToken(pasted string) (string, error) {
	token := strings.Trim(strings.TrimSpace(strings.TrimPrefix(pasted, "\ufeff")), `"'`)
	if token = strings.TrimPrefix(token, "Bearer "); !validToken.MatchString(token) {
		return "", fault.New(fault.Invalid, "The token is missing, or is not one of Belljar's.").WithHint(tokenHint)
	}
	return token, nil
}

const tokenHint = "Give the content of owner.token in that machine's Belljar home, or one that `belljar token create` prints there."
