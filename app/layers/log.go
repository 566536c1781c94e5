package layers

import (
	"strings"
	"unicode"

	"belljar/hypervisor"
)

// A failure shows this much of its log.
const (
	shownLines = 40
	shownRunes = 400
)

// layerLog takes a command's output, which is hostile, and passes its start on as text.
type layerLog struct {
	tail hypervisor.Tail
	left int
	send func(text string)
	// partial is a line that has not ended.
	partial string
}

func (l *layerLog) Write(p []byte) (int, error) {
	_, _ = l.tail.Write(p)
	if l.left <= 0 {
		return len(p), nil
	}
	text := l.partial + string(p[:min(len(p), l.left)])
	end := strings.LastIndexByte(text, '\n') + 1
	if l.left -= len(p); l.left <= 0 {
		text += "\nThe rest of this layer's log is left out.\n"
		end = len(text)
	} else if len(text)-end > 4*shownRunes {
		end = len(text)
	}
	if l.partial = text[end:]; end > 0 {
		l.send(asText(strings.TrimSuffix(text[:end], "\n")))
	}
	return len(p), nil
}

func (l *layerLog) flush() {
	if l.partial != "" {
		l.send(asText(l.partial))
	}
}

// end is the last of the log.
func (l *layerLog) end() string {
	lines := strings.Split(asText(l.tail.String()), "\n")
	lines = lines[max(len(lines)-shownLines, 0):]
	for i, line := range lines {
		if runes := []rune(line); len(runes) > shownRunes {
			lines[i] = "…" + string(runes[len(runes)-shownRunes:])
		}
	}
	return strings.Join(lines, "\n")
}

// asText leaves nothing that a terminal would obey. Of a line that was drawn again and again, the last stays.
func asText(output string) string {
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = strings.Map(func(r rune) rune {
			if !unicode.IsGraphic(r) {
				return ' '
			}
			return r
		}, line[strings.LastIndexByte(line, '\r')+1:])
	}
	return strings.Join(lines, "\n")
}
