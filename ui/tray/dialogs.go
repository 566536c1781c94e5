package tray

import (
	"fmt"
	"strings"

	"belljar/app/client"
)

// Dialog is a message, or a question if it has a Confirm button.
type Dialog struct {
	Title string
	Text  string
	// Confirm is the label of the button that goes ahead.
	Confirm string
	// Link, if set, is offered for copying.
	Link string
}

func failure(title string, err error) Dialog {
	const most = 1200
	text := []rune(oneLine(err.Error()))
	if len(text) > most {
		text = append(text[:most], '…')
	}
	return Dialog{Title: title, Text: string(text)}
}

func deleteQuestion(s client.Sandbox) Dialog {
	return Dialog{
		Title:   "Delete " + oneLine(s.Name) + "?",
		Text:    "Its files and all that is open in it will be lost. This cannot be undone.",
		Confirm: "Delete",
	}
}

// quitQuestion reports false if there is nothing to lose by not asking.
func quitQuestion(sandboxes []client.Sandbox) (Dialog, bool) {
	var deleted, stopped, text []string
	for _, s := range sandboxes {
		switch {
		case !s.Persistent:
			deleted = append(deleted, oneLine(s.Name))
		case s.Phase != client.Stopped:
			stopped = append(stopped, oneLine(s.Name))
		}
	}
	if len(deleted) > 0 {
		text = append(text, "Quitting deletes "+list(deleted)+", with all files and open work.")
	}
	if len(stopped) > 0 {
		text = append(text, "Quitting shuts down "+list(stopped)+". Saved files are kept; unsaved work is lost.")
	}
	return Dialog{Title: "Quit Belljar?", Text: strings.Join(text, "\n\n"), Confirm: "Quit"}, len(text) > 0
}

func list(names []string) string {
	const most = 5
	last := len(names) - 1
	switch {
	case last == 0:
		return "the sandbox " + names[0]
	case last >= most:
		return fmt.Sprintf("the sandboxes %s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return "the sandboxes " + strings.Join(names[:last], ", ") + " and " + names[last]
}
