package bootstrap

import (
	"bytes"
	"strconv"
	"strings"

	"belljar/app/client"
	"belljar/hypervisor"
)

// stage returns what reports a step's part, from 0 to 1, as a percentage between two others.
func stage(progress func(client.Progress), step string, from, to int) func(part float64) {
	shown := -1
	return func(part float64) {
		if percent := from + int(float64(to-from)*min(max(part, 0), 1)); progress != nil && percent > shown {
			shown = percent
			progress(client.Progress{Step: step, Percent: percent})
		}
	}
}

// maxLine is more than a line of apt's status takes.
const maxLine = 4 << 10

// aptLog reads a builder's output, in which apt's status lines are mixed with the rest.
type aptLog struct {
	downloaded, installed func(float64)
	tail                  hypervisor.Tail
	line                  []byte
}

func (l *aptLog) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		l.line = append(l.line, piece[:min(len(piece), maxLine-len(l.line))]...)
		if piece[len(piece)-1] == '\n' {
			l.take(string(l.line))
			l.line = l.line[:0]
		}
	}
	return len(p), nil
}

// take reads lines such as "pmstatus:libc6:amd64:12.5:Unpacking".
func (l *aptLog) take(line string) {
	kind, rest, _ := strings.Cut(line, ":")
	report := map[string]func(float64){"dlstatus": l.downloaded, "pmstatus": l.installed}[kind]
	if report == nil {
		_, _ = l.tail.Write([]byte(line))
		return
	}
	for field := range strings.SplitSeq(rest, ":") {
		if percent, err := strconv.ParseFloat(field, 64); err == nil && strings.Contains(field, ".") {
			report(percent / 100)
			return
		}
	}
}
