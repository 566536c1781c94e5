package report

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// What happens to a field of the log. One that is in neither list is left out, so
// a new field is private until somebody says otherwise.
var (
	// plainFields hold only Belljar's own words, numbers and random IDs.
	plainFields = strings.Fields("time level version pid code route sandbox builder template checkpoint after started for " +
		"bytes paused_ms count persistent suspended accelerator runtime store")
	// proseFields may quote anything.
	proseFields = strings.Fields("msg error cause reason why")
	// nameFields hold names that the prose may repeat.
	nameFields = strings.Fields("name by profile secret folder machine")
)

// field is one of slog's key=value pairs.
var field = regexp.MustCompile(`(?:^| )([\w.]+)=("(?:[^"\\]|\\.)*"|\S*)`)

func eachField(line string, use func(key, value string)) {
	for _, match := range field.FindAllStringSubmatch(line, -1) {
		value, err := strconv.Unquote(match[2])
		if err != nil {
			value = match[2]
		}
		use(match[1], value)
	}
}

func isRecord(line string) bool { return strings.HasPrefix(line, "time=") }

type scrubber struct {
	// mask takes out the user's and the computer's names and folders.
	mask func(string) string
	// names matches those that the logs know. It is nil if they know none.
	names *regexp.Regexp
}

func newScrubber(mask func(string) string, logs map[string]string) scrubber {
	known := map[string]bool{}
	for _, log := range logs {
		for line := range strings.Lines(log) {
			eachField(strings.TrimSpace(line), func(key, value string) {
				if value != "" && slices.Contains(nameFields, key) {
					known[regexp.QuoteMeta(strings.ToValidUTF8(value, "\uFFFD"))] = true
				}
			})
		}
	}
	s := scrubber{mask: mask}
	if len(known) > 0 {
		longestFirst := slices.SortedFunc(maps.Keys(known), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		s.names = regexp.MustCompile(`(?i)(^|[^\pL\pN<])(?:` + strings.Join(longestFirst, "|") + `)($|[^\pL\pN])`)
	}
	return s
}

// stackLine is a line of a Go program's trace. Its arguments may be a part of anything, and are left out.
var stackLine = regexp.MustCompile(`^(?:\t(?:[\w.-]+(?:@[\w.+-]+)?/)+[\w-]+\.(?:go|s):\d+|(?:created by )?[\w./-]+\.(?:\(\*?\w+(?:\[\.\.\.\])?\)\.)?[\w.]+(?:\(| in goroutine \d+$))`)

func (s scrubber) log(log string) string {
	var out strings.Builder
	tracing := false
	for line := range strings.Lines(log) {
		line = strings.TrimRight(line, "\r\n")
		tracing = tracing || strings.HasPrefix(line, "goroutine ")
		switch frame := stackLine.FindString(line); {
		case isRecord(line):
			out.WriteString(s.record(line))
		case tracing && frame != "":
			out.WriteString(strings.TrimSuffix(frame, "("))
		default:
			out.WriteString(s.text(line))
		}
		out.WriteByte('\n')
	}
	return out.String()
}

func (s scrubber) record(line string) string {
	var kept []string
	eachField(line, func(key, value string) {
		switch {
		case slices.Contains(proseFields, key):
			value = s.text(value)
		case !slices.Contains(plainFields, key):
			value = "<left out>"
		}
		if strings.ContainsAny(value, " \"=\n") {
			value = strconv.Quote(value)
		}
		kept = append(kept, key+"="+value)
	})
	return strings.Join(kept, " ")
}

// scrubs are applied in order. A path may hold spaces, so the whole clause around it goes.
var scrubs = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|“[^”]*”?|‘[^’]*’?|(?:^|\B)'[^']*'`), "<quoted>"},
	{regexp.MustCompile(`\b[a-z][a-z0-9+.-]*://\S*`), "<address>"},
	{regexp.MustCompile(`\bi/o\b`), "input or output"},
	// The calls of Go's os package, which name a file whether or not it has a folder.
	{regexp.MustCompile(`(^|: )((?:open|l?stat|mkdir|remove|unlink|rename|link|symlink|readlink|chmod|chtimes|read|write|sync|close)(?:at)?|CreateFile|GetFileAttributesEx) (?:[^:]|:[^ ])+`), "$1$2 <path>"},
	{regexp.MustCompile(`(^|: )(?:[^:]|:[^ ])*:?[/\\](?:[^:]|:[^ ])*`), "$1<path>"},
	{regexp.MustCompile(`\[?(?:[[:xdigit:]]{0,4}:){2,7}[[:xdigit:]]{1,4}\]?`), "<address>"},
	// Sites, addresses of mail and of computers, and names of files.
	{regexp.MustCompile(`[^\s(]*[\pL\pN_-]*[.@][\pL\pN][^\s:,;)]*`), "<name>"},
	{regexp.MustCompile(`[\w+=-]{20,}`), "<key>"},
}

// text keeps what went wrong, and takes out what it went wrong with.
func (s scrubber) text(text string) string {
	for _, scrub := range scrubs {
		text = scrub.pattern.ReplaceAllString(text, scrub.with)
	}
	// Twice, as neighbours share the character between them.
	for range 2 {
		if s.names != nil {
			text = s.names.ReplaceAllString(text, "$1<name>$2")
		}
	}
	return s.mask(text)
}
