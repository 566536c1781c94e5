package builder

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"belljar/app/rules"
)

const (
	maxSourceBytes = 64 << 10
	maxSources     = 256
)

// SourceFiles are where package managers are told of their sources.
var SourceFiles = []string{
	"/etc/apt/sources.list", "/etc/apt/sources.list.d/*.list", "/etc/apt/sources.list.d/*.sources", "/etc/apt/mirrors/*",
	"/etc/apk/repositories", "/etc/yum.repos.d/*.repo",
	"/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/root/.config/pip/pip.conf", "/root/.pip/pip.conf", "/usr/local/pip.conf",
	"/etc/uv/uv.toml", "/root/.config/uv/uv.toml",
}

var (
	urlPattern = regexp.MustCompile(`(?i)\bhttps?://(?:[^\s/@"']+@)?[\pL\pN._:\[\]-]+`)
	comment    = regexp.MustCompile(`(?m)(^|\s)#.*$`)
)

// Sources returns the hosts that SourceFiles name outside their comments.
func Sources(files map[string][]byte) (hosts []string) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		hosts = append(hosts, Hosts(comment.ReplaceAllString(string(files[path]), ""))...)
	}
	return hosts[:min(len(hosts), maxSources)]
}

// Hosts returns a rule for the host of each http or https URL in a text, and never a wildcard.
func Hosts(text string) (hosts []string) {
	for _, found := range urlPattern.FindAllString(text, maxSources) {
		u, err := url.Parse(strings.TrimRight(found, ".:"))
		if err != nil {
			continue
		}
		host, err := rules.ParseHost(u.Hostname())
		if err != nil {
			continue
		}
		if port, _ := strconv.Atoi(u.Port()); u.Port() != "" {
			host = rules.Authority(host, port)
		}
		if !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
