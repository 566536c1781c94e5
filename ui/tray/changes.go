package tray

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"belljar/app/client"
)

// Section is a part of the list of changes.
type Section int

// The sections, in the order in which they are listed.
const (
	SectionChanges Section = iota
	SectionDownloads
	SectionIgnored
)

// Row is a line of the list of changes: a change, or the heading of a section.
type Row struct {
	Section Section
	// Path is empty for a heading. It is the guest's own spelling: never show it.
	Path           string
	Name, Subtitle string
	// Marks are short words such as Protected.
	Marks           string
	Picked, CanPick bool
}

// picks is a revision's changes, and which of them the person wants.
type picks struct {
	client.Changes
	// chosen holds the paths that the person ticked or unticked.
	chosen      map[string]bool
	showIgnored bool
}

// take moves on to a newer listing. A tick on a marked change was for the bytes
// that the person saw, so it does not carry over to another revision.
func (p *picks) take(changes client.Changes) {
	chosen := map[string]bool{}
	for path, picked := range p.chosen {
		if !picked || changes.Revision == p.Revision {
			chosen[path] = picked
		}
	}
	p.Changes, p.chosen = changes, chosen
}

func (p *picks) picked(c client.Change) bool {
	if picked, chosen := p.chosen[c.Path]; chosen {
		return picked && !c.Refused
	}
	return c.Selected()
}

func (p *picks) among(changes []client.Change) []client.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c client.Change) bool { return !p.picked(c) })
}

// paths is nil if the picks are just those without a mark, which the daemon then
// judges once more as it writes.
func (p *picks) paths(changes []client.Change) []string {
	if !slices.ContainsFunc(changes, func(c client.Change) bool { return p.picked(c) != c.Selected() }) {
		return nil
	}
	paths := []string{}
	for _, c := range p.among(changes) {
		paths = append(paths, c.Path)
	}
	return paths
}

func (p *picks) in(section Section) []client.Change {
	if section == SectionDownloads {
		return p.Downloads
	}
	return slices.DeleteFunc(slices.Clone(p.Changes.Changes), func(c client.Change) bool { return c.Ignored != (section == SectionIgnored) })
}

// pick ticks a change. Ticking a heading never ticks a change that has a mark.
func (p *picks) pick(row Row, picked bool) {
	if row.Path != "" {
		p.chosen[row.Path] = picked
		return
	}
	for _, c := range p.in(row.Section) {
		if !picked || c.Selected() {
			p.chosen[c.Path] = picked
		}
	}
}

func (p *picks) find(path string) (client.Change, bool) {
	for _, changes := range [][]client.Change{p.Changes.Changes, p.Downloads} {
		if i := slices.IndexFunc(changes, func(c client.Change) bool { return c.Path == path }); i >= 0 {
			return changes[i], true
		}
	}
	return client.Change{}, false
}

func (p *picks) rows() (rows []Row) {
	for section, name := range []string{SectionChanges: "Changes to your folders", SectionDownloads: "Downloads", SectionIgnored: "Ignored by git"} {
		changes := p.in(Section(section))
		if len(changes) == 0 {
			continue
		}
		picked := len(p.among(changes))
		heading := Row{Section: Section(section), Name: name, Subtitle: fmt.Sprintf("%d of %d ticked", picked, len(changes)), Picked: picked > 0}
		heading.CanPick = picked > 0 || slices.ContainsFunc(changes, client.Change.Selected)
		if heading.Section == SectionIgnored {
			if heading.Marks = "Hide"; !p.showIgnored {
				heading.Marks, changes = "Show", nil
			}
		}
		rows = append(rows, heading)
		for _, c := range changes {
			rows = append(rows, p.row(heading.Section, c))
		}
	}
	return rows
}

var kindWords = map[string]string{client.ChangeAdded: "New", client.ChangeModified: "Changed", client.ChangeDeleted: "Deleted"}

func (p *picks) row(section Section, c client.Change) Row {
	row := Row{Section: section, Path: c.Path, Name: visible(path.Base(c.Path)), Marks: marks(c), Picked: p.picked(c), CanPick: !c.Refused}
	switch {
	case c.Branch != "":
		row.Name, row.Subtitle = "The sandbox's git commits", "As the new branch "+visible(c.Branch)
	case section == SectionDownloads:
		row.Subtitle = size(c.Size)
	default:
		row.Subtitle = kindWords[c.Kind] + " in " + visible(path.Dir(c.Path))
	}
	return row
}

func marks(c client.Change) string {
	var words []string
	switch {
	case c.Refused:
		return "Not allowed"
	case c.Protected:
		words = append(words, "Protected")
	}
	if c.Conflict {
		words = append(words, "Conflict")
	}
	if c.RolledBack {
		words = append(words, "Rolled back")
	}
	return strings.Join(words, ", ")
}

// explain says what a change's marks mean for the person.
func explain(c client.Change) string {
	text := clip(visible(c.Reason))
	if c.Protected && !c.Refused {
		text += " It could run on your computer by itself. Tick it only if you understand it."
	}
	if c.Conflict && !c.Refused {
		text += " Ticking it replaces your own version."
	}
	return strings.TrimSpace(text)
}

// riskQuestion reports false if none of the changes is protected or in conflict.
func riskQuestion(changes []client.Change, verb string) (Dialog, bool) {
	var lines, text []string
	for _, c := range changes {
		if c.Protected || c.Conflict {
			lines = append(lines, "• "+visible(c.Path)+" ("+strings.ToLower(marks(c))+")")
		}
	}
	if slices.ContainsFunc(changes, func(c client.Change) bool { return c.Protected }) {
		text = append(text, "A protected file can run on your computer by itself, outside the sandbox.")
	}
	if slices.ContainsFunc(changes, func(c client.Change) bool { return c.Conflict }) {
		text = append(text, "A file in conflict has changed on your computer too, and your version will be replaced.")
	}
	return Dialog{
		Title: verb + " " + count(len(lines), "risky file", "risky files") + "?", Text: strings.Join(text, " "),
		Details: strings.Join(lines, "\n"), Confirm: verb + " anyway",
	}, len(lines) > 0
}
