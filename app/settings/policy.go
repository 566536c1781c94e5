package settings

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"belljar/app/client"
)

// The values of UpstreamProxy that are not a URL.
const (
	ProxyAuto = "auto"
	ProxyNone = "none"
)

// StoreAuto keeps secrets in the keychain where one answers, else in a file.
const StoreAuto = "auto"

// The settings of what sandboxes may reach.
var (
	DefaultProfile = define("default.profile", client.ProfileAsk, "Its [profile](profiles.md).", word)

	SuspendOnAlert    = define("guards.suspend_on_alert", false, "Suspend a sandbox that raises an alert, until the owner resumes it.", boolean)
	ApprovalWaitS     = define("guards.approval_wait_s", 60, "Seconds that a connection waits for the owner's answer; 60 at most.", between(1, 60))
	BrowserDebugging  = define("guards.browser_debugging", false, "Allow Chromium's remote debugging, through which an agent could watch a takeover.", boolean)
	BrowserExtensions = define("guards.browser_extensions", false, "Allow Chromium's extensions, which could do the same.", boolean)

	UpstreamProxy = define("network.upstream_proxy", ProxyAuto, "`auto` follows the daemon's `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`; or `none`, or a proxy's URL.", proxy).private()

	SecretStore      = define("secrets.store", StoreAuto, "Where new values go: `keychain`, `file`, or `auto` for the keychain where one answers.", oneOf(StoreAuto, client.StoreKeychain, client.StoreFile))
	KeychainTimeoutS = define("secrets.keychain_timeout_s", 30, "Seconds that the keychain may take, unlocking it included.", between(1, 3600))
)

// The caps on approvals, profiles and secrets.
var (
	Approvals         = limit("approvals", 100, "Approvals of one kind that one sandbox has pending.")
	ApprovalListedS   = limit("approval_listed_s", 600, "Seconds that an approval stays listed, and that its answer can be read.")
	ApprovalTextBytes = limit("approval_text_bytes", 1000, "Size of an approval's `subject` or `reason`.")
	Profiles          = limit("profiles", 256, "Profiles in `config.toml`.")
	Secrets           = limit("secrets", 256, "Secrets.")
	SecretBytes       = limit("secret_bytes", 2560, "Size of a secret's value. The keychains of Windows and macOS take little more.")
)

// proxy returns ProxyAuto, ProxyNone or a URL with a scheme.
func proxy(raw string) (string, error) {
	if choice, err := oneOf(ProxyAuto, ProxyNone)(raw); err == nil {
		return choice, nil
	}
	bare := !strings.Contains(raw, "://")
	if bare {
		raw = "http://" + raw
	}
	u, err := url.Parse(raw)
	// Without a port, a mistyped word would pass for a host.
	if err != nil || u.Hostname() == "" || bare && u.Port() == "" || strings.Trim(u.Path, "/") != "" ||
		!slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
		return "", errors.New("auto, none or a URL such as http://proxy.example:3128")
	}
	return (&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host}).String(), nil
}
