package secrets

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"belljar/app/fault"
	"belljar/app/rules"
	"belljar/app/settings"
)

// minValue is the fewest characters that the gate can search answers for, in base64 too.
const minValue = 8

var (
	validName = regexp.MustCompile(`^[a-z0-9_-]{1,63}$`)
	validEnv  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)
	// desktopVariables would break the guest's programs if they held a placeholder.
	desktopVariables = strings.Fields("PATH HOME USER LOGNAME SHELL DISPLAY LANG TERM PWD LD_PRELOAD LD_LIBRARY_PATH")
)

func tidyName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// CheckName takes a name in lower case.
func CheckName(name string) error {
	if validName.MatchString(name) {
		return nil
	}
	// It is not quoted, as it may be a value given in the wrong place.
	return fault.New(fault.Invalid, "That is not a name for a secret.").WithHint("Use 1 to 63 of the letters a to z, digits, - and _.")
}

func defaultEnv(name string) string {
	return strings.ToUpper(strings.ReplaceAll(tidyName(name), "-", "_"))
}

func checkEnv(env string) error {
	if validEnv.MatchString(env) && !slices.Contains(desktopVariables, env) {
		return nil
	}
	env, _, _ = strings.Cut(env, "=")
	return fault.New(fault.Invalid, "The variable %.80q cannot hold a secret's placeholder.", env).
		WithHint("Give env (--env) a name of its own, such as GITHUB_TOKEN: letters, digits and _, with no digit first.")
}

func compileHosts(hosts []string) (*rules.Set, error) {
	if len(hosts) == 0 {
		return nil, fault.New(fault.Invalid, "A secret needs the hosts that its value may go to.").
			WithHint("Give hosts (--host), such as api.github.com.")
	}
	return rules.CompileHosts(hosts)
}

// tidyValue drops what an editor or echo adds.
func tidyValue(value string) string {
	return strings.TrimRight(strings.TrimPrefix(value, "\uFEFF"), "\r\n")
}

// checkValue never quotes the value.
func checkValue(value string, config *settings.Config) error {
	switch {
	case strings.TrimSpace(value) == "":
		return fault.New(fault.Invalid, "The secret's value is empty.")
	case strings.ContainsFunc(value, unicode.IsControl):
		return fault.New(fault.Invalid, "The secret's value has a line break or another control character, which no request header can hold.").
			WithHint("A secret is a token or a password on one line. A key file cannot be one.")
	case utf8.RuneCountInString(strings.TrimSpace(value)) < minValue:
		return fault.New(fault.Invalid, "The secret's value is shorter than %d characters. Belljar replaces it wherever it appears in its hosts' answers, "+
			"and so short a text would match by chance and corrupt them.", minValue).WithHint("Use a longer token or password.")
	}
	return settings.SecretBytes.Check(config, "The size of the secret's value", len(value))
}
