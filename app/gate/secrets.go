package gate

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
)

// secrets are those that are granted now.
func (c *conn) secrets() []Secret {
	return slices.DeleteFunc(slices.Clone(c.options.Secrets()), func(s Secret) bool { return s.Placeholder == "" })
}

// sortSecrets parts the secrets whose value may go on this connection from the rest.
func (c *conn) sortSecrets(granted []Secret, scheme string) (usable, astray []Secret) {
	safe := scheme == "https" || c.leadsToLoopback()
	for _, secret := range granted {
		switch {
		case !safe || !secret.Hosts.Covers(c.host, c.port):
			astray = append(astray, secret)
		case secret.Value != "":
			usable = append(usable, secret)
		}
	}
	return usable, astray
}

// secretsKnownToHost are those that the server may have been sent, now or
// earlier, and so may send back: on a plain port too.
func (c *conn) secretsKnownToHost(granted []Secret) []Secret {
	return slices.DeleteFunc(c.options.Sent.after(granted), func(s Secret) bool {
		return s.Value == "" || !s.Hosts.Covers(c.host, c.port) && (c.port != 80 || !s.Hosts.Covers(c.host, 443))
	})
}

func (c *conn) stillGranted(used []Secret) bool {
	now := c.secrets()
	for _, secret := range used {
		same := func(s Secret) bool { return s.Name == secret.Name && s.Hosts.Covers(c.host, c.port) }
		if !slices.ContainsFunc(now, same) {
			return false
		}
	}
	return true
}

// swap puts values in place of placeholders, and returns the secrets that it
// used. It teaches hidden each Basic credential that it makes.
func swap(header http.Header, usable []Secret, hidden *scrubber) (used []Secret) {
	for _, secret := range usable {
		found := false
		for _, values := range header {
			for i, value := range values {
				values[i] = swapOne(value, secret, hidden)
				found = found || values[i] != value
			}
		}
		if found {
			used = append(used, secret)
		}
	}
	return used
}

func swapOne(value string, secret Secret, hidden *scrubber) string {
	login, ok := basicLogin(value)
	if !ok || !strings.Contains(login, secret.Placeholder) {
		return strings.ReplaceAll(value, secret.Placeholder, secret.Value)
	}
	swapped := toBase64(strings.ReplaceAll(login, secret.Placeholder, secret.Value))
	hidden.addLogin(swapped, toBase64(hidden.text(login)))
	return "Basic " + swapped
}

func basicLogin(value string) (string, bool) {
	scheme, encoded, _ := strings.Cut(value, " ")
	if !strings.EqualFold(scheme, "Basic") {
		return "", false
	}
	login, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
	return string(login), err == nil
}

func toBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
