package tray

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// rewordings turn the daemon's advice for a terminal into that for a window.
var rewordings = []struct {
	pattern *regexp.Regexp
	words   string
}{
	{regexp.MustCompile("`belljar resume [^`]*`"), "“Resume”"},
	{regexp.MustCompile("`belljar ls`( or GET /v1/sandboxes)?"), "Belljar's window"},
	{regexp.MustCompile("`belljar (doctor|setup)`"), "“Get started”"},
	{regexp.MustCompile("`belljar (up|serve)`( or `belljar serve`)?"), "“Start Belljar”"},
	{regexp.MustCompile(`The cause is in logs/belljar\.log in Belljar's home folder\.`), "“Report a problem” saves the details."},
	{regexp.MustCompile(`\bconfig\.toml(, line \d+)?: `), "There is a mistake in Belljar's settings file (config.toml$1). "},
	{regexp.MustCompile(`This is not TOML: `), "It cannot be read: "},
	{regexp.MustCompile(`Correct the file, which is in Belljar's home folder\.`), "Correct it in a text editor, or rename it to start with the usual settings. It is in Belljar's home folder."},
	{regexp.MustCompile(`it must be one host, after one HTTP method at most`), "write one site on each line"},
	{regexp.MustCompile(`to cover every site, set the network's "default" instead`), "it names no site"},
	{regexp.MustCompile(`Rules look like example\.com, .*/repos/\*\.`), "Sites look like example.com or *.example.org."},
	{regexp.MustCompile("`belljar (secret set|secret ls|secret edit)[^`]*`"), "“Secrets”"},
	{regexp.MustCompile("`belljar model-key set[^`]*`"), "“Model keys”"},
	{regexp.MustCompile("`belljar profile forget[^`]*`"), "“Forget the sign-ins”"},
	{regexp.MustCompile("`belljar profile ls`"), "“Profiles and sites”"},
	{regexp.MustCompile("`belljar (checkpoint prune|checkpoint ls|image ls)[^`]*`( or GET /v1/checkpoints)?"), "“Images and disk”"},
	{regexp.MustCompile("`belljar image build`"), "“Get started”"},
	{regexp.MustCompile("`belljar review`"), "“Review changes”"},
	{regexp.MustCompile("`belljar share --refresh`"), "“Send my own edits in”, under “Review changes”,"},
	{regexp.MustCompile("`belljar history`"), "“Deleted sandboxes”"},
	{regexp.MustCompile("`belljar allow --list`"), "The Requests window"},
	// What no window can do is at least named for what it is.
	{regexp.MustCompile("`(belljar [^`]*)`"), "“$1” (a command for a terminal)"},
	{regexp.MustCompile(`\bThe owner can\b`), "You can"},
	{regexp.MustCompile(`\bthe owner can\b`), "you can"},
	{regexp.MustCompile(`\b([Tt])he daemon\b`), "${1}he background service"},
}

// plainly joins the daemon's sentences into a paragraph for somebody who has no terminal.
func plainly(sentences ...string) string {
	text := oneLine(strings.Join(sentences, " "))
	for _, r := range rewordings {
		text = r.pattern.ReplaceAllString(text, r.words)
	}
	return clip(strings.ReplaceAll(text, "Belljar's home folder", "the folder "+quote(homeFolder())))
}

// sentence gives a few words a capital.
func sentence(words string) string {
	first, n := utf8.DecodeRuneInString(words)
	if n == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + words[n:]
}

// some names the first few.
func some(names []string) string {
	const most = 8
	shown := slices.Clone(names[:min(most, len(names))])
	for i, name := range shown {
		shown[i] = visible(name)
	}
	if more := len(names) - most; more > 0 {
		return strings.Join(shown, ", ") + " and " + count(more, "other", "others")
	}
	return strings.Join(shown, ", ")
}
