package image

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"belljar/app/client"
)

const keptLines = 40

// buildLog reads the messages of mmdebstrap and apt, reports progress from
// them, and keeps the last ones for an error.
type buildLog struct {
	progress func(client.Progress)

	partial  []byte
	lines    []string
	last     client.Progress
	packages int // in the main installation; 0 before it
	main     bool
	counts   map[string]int
}

// stages share out the main installation's part of the progress bar.
var stages = []struct {
	prefix, after, step string
	from, to            int
}{
	{"Get:", "", "Downloading the desktop's programs", 12, 35},
	{"Unpacking ", "", "Unpacking the desktop's programs", 35, 65},
	{"Setting up ", "Unpacking ", "Setting up the desktop's programs", 65, 82},
}

func (l *buildLog) Write(p []byte) (int, error) {
	l.partial = append(l.partial, p...)
	for {
		line, rest, found := bytes.Cut(l.partial, []byte("\n"))
		if !found {
			return len(p), nil
		}
		l.partial = rest
		l.read(strings.TrimSpace(string(line)))
	}
}

func (l *buildLog) read(line string) {
	l.lines = append(l.lines[max(len(l.lines)-keptLines, 0):], line)
	switch {
	case strings.HasPrefix(line, "I: running apt-get update"):
		l.report("Downloading Debian's base system", 1)
	case strings.HasPrefix(line, "I: installing essential"):
		l.report("Installing Debian's base system", 6)
	case strings.HasPrefix(line, "I: installing remaining"):
		l.main, l.counts = true, map[string]int{}
	case strings.HasPrefix(line, "I: running --customize-hook"):
		l.main = false
		l.report("Adding the kernel", 83)
	case strings.HasPrefix(line, "I: creating tarball"):
		l.report("Writing the desktop image", 88)
	case l.main && l.packages == 0:
		var upgraded int
		_, _ = fmt.Sscanf(line, "%d upgraded, %d newly installed", &upgraded, &l.packages)
	case l.main:
		for _, s := range stages {
			// A few packages are set up while most are still being unpacked.
			if strings.HasPrefix(line, s.prefix) && (s.after == "" || l.counts[s.after] >= l.packages) {
				l.counts[s.prefix]++
				l.report(s.step, s.from+(s.to-s.from)*min(l.counts[s.prefix], l.packages)/l.packages)
			}
		}
	}
}

func (l *buildLog) report(step string, percent int) {
	if p := (client.Progress{Step: step, Percent: percent}); percent >= l.last.Percent && p != l.last {
		l.last = p
		l.progress(p)
	}
}

// failure is the first error among the last lines, which is the nearest to the cause.
func (l *buildLog) failure() string {
	if i := slices.IndexFunc(l.lines, func(line string) bool { return strings.HasPrefix(line, "E: ") }); i >= 0 {
		return strings.TrimPrefix(l.lines[i], "E: ")
	}
	return "mmdebstrap failed."
}

func (l *buildLog) tail() string { return strings.Join(l.lines, "\n") }
