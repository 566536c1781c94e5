package tray

import (
	"regexp"
	"strings"

	"belljar/app/client"
)

// LineKind is how a line of a diff is drawn.
type LineKind int

// The kinds of DiffLine.
const (
	LineSame LineKind = iota
	LineAdded
	LineRemoved
	// LineNote is about the file, not a part of it.
	LineNote
)

// DiffLine is one line of a comparison.
type DiffLine struct {
	Kind LineKind
	Text string
}

var (
	hunkStart = regexp.MustCompile(`^@@ -\S+ \+(\d+)`)
	modeNotes = map[string]string{
		"new file mode 100755": "It can be run as a program.",
		"new mode 100755":      "It can now be run as a program.",
		"new mode 100644":      "It is now an ordinary file.",
		"new file mode 120000": "It is a link, which leads to:",
		"new mode 120000":      "It is now a link.",
	}
)

// diffLines puts the headers of a unified diff into plain words.
func diffLines(d client.Diff) (lines []DiffLine) {
	inHunk := false
	for line := range strings.Lines(d.Diff) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		text := visible(strings.ReplaceAll(line, "\t", "    "))
		switch start := hunkStart.FindStringSubmatch(line); {
		case d.Binary || d.Branch != "":
			lines = append(lines, DiffLine{LineNote, text})
		case start != nil:
			if inHunk = true; start[1] != "0" && start[1] != "1" {
				lines = append(lines, DiffLine{LineNote, "From line " + start[1] + ":"})
			}
		case !inHunk:
			if note := modeNotes[line]; note != "" {
				lines = append(lines, DiffLine{LineNote, note})
			}
		case strings.HasPrefix(line, "+"):
			lines = append(lines, DiffLine{LineAdded, text[1:]})
		case strings.HasPrefix(line, "-"):
			lines = append(lines, DiffLine{LineRemoved, text[1:]})
		case !strings.HasPrefix(line, `\`): // That only says that the last line has no end.
			lines = append(lines, DiffLine{LineSame, strings.TrimPrefix(text, " ")})
		}
	}
	if len(lines) == 0 {
		return []DiffLine{{LineNote, "There is no text to compare."}}
	}
	return lines
}

// Fold breaks lines to a width in columns, and puts each one's sign before it, so
// that no part of a line can hide beyond the window's edge.
func Fold(lines []DiffLine, columns int) (folded []DiffLine) {
	for _, line := range lines {
		sign := [...]string{LineSame: "  ", LineAdded: "+ ", LineRemoved: "- ", LineNote: ""}[line.Kind]
		start, used := 0, len(sign)
		for i, r := range line.Text {
			width := 1
			if r >= 0x1100 { // Where wide scripts begin.
				width = 2
			}
			if used+width > columns && i > start {
				folded = append(folded, DiffLine{line.Kind, sign + line.Text[start:i]})
				sign = strings.Repeat(" ", len(sign))
				start, used = i, len(sign)
			}
			used += width
		}
		folded = append(folded, DiffLine{line.Kind, sign + line.Text[start:]})
	}
	return folded
}
