package tray

import (
	"fmt"
	"slices"
	"strings"

	"belljar/app/client"
)

// Dialog is a message, or a question if it has a Confirm button.
type Dialog struct {
	Title string
	Text  string
	// Details, if set, is a list that may be long.
	Details string
	// Confirm is the label of the button that goes ahead.
	Confirm string
	// Harmless is set if going ahead loses nothing.
	Harmless bool
	// Link, if set, is offered for copying.
	Link string
	// Selection, if set, is offered below the text.
	Selection *Selection
}

// Selection is one of several options. The shell sets Picked before it answers.
type Selection struct {
	Options []string
	Picked  int
}

func failure(title string, err error) Dialog {
	return Dialog{Title: title, Text: failureNotice(err).Text}
}

const changesAreKept = "Changes to shared folders are kept for you to review."

func deleteQuestion(s client.Sandbox) Dialog {
	text := "Its files and all that is open in it will be lost. This cannot be undone."
	if sharesFolders(s) {
		text += "\n\n" + changesAreKept
	}
	return Dialog{Title: "Delete " + oneLine(s.Title()) + "?", Text: text, Confirm: "Delete"}
}

func sharesFolders(s client.Sandbox) bool {
	return slices.ContainsFunc(s.Folders, func(f client.Folder) bool { return !f.ReadOnly })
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
