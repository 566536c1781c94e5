package client

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// Element is one thing on the screen, as its app describes it to screen readers.
// Its box is the part that can be seen. Name and Value come from the guest: treat
// them as text.
type Element struct {
	ID     string   `json:"id" doc:"For a click's element. It stays the same for as long as the element exists."`
	Parent string   `json:"parent,omitempty" doc:"The id of the nearest listed element that holds it. A window has none."`
	Role   string   `json:"role" doc:"Such as window, document, heading, text, link, button, textbox or checkbox."`
	Name   string   `json:"name" doc:"Its label, or its text."`
	Value  string   `json:"value" doc:"What a field holds, or a document's URL. A password's is always empty."`
	States []string `json:"states,omitempty" doc:"Any of focused, checked, selected, expanded, disabled, required and invalid."`
	X      int      `json:"x"`
	Y      int      `json:"y"`
	Width  int      `json:"width"`
	Height int      `json:"height"`
}

// ElementList is the answer to GET S/elements: the top window first, and each
// element before those that it holds, in reading order.
type ElementList struct {
	Elements  []Element `json:"elements"`
	Truncated bool      `json:"truncated" doc:"There is more than the limit elements allows, or an app did not answer in time."`
}

// Elements returns what can be seen of the accessibility tree. The first call
// in a sandbox turns accessibility on, and takes longer. A guest that has none
// answers [CodeUnsupported].
//
// A click on an element that has gone fails with [CodeNotFound], and on one that is
// scrolled away or covered with [CodeConflict].
func (c *Client) Elements(ctx context.Context, ref string) (*ElementList, error) {
	return fetch[ElementList](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, "elements")})
}

// Outline is the list as indented text, a line for each element, such as
//
//	e7 textbox "Email" = "me@example.com" focused (412,230 300x32)
//
// Names and values are quoted, so none can pass for a line or hold an escape.
func (l *ElementList) Outline() string {
	var out strings.Builder
	depths := map[string]int{"": -1}
	for _, e := range l.Elements {
		depths[e.ID] = depths[e.Parent] + 1
		words := []string{strings.Repeat(" ", depths[e.ID]) + e.ID, e.Role}
		if e.Name != "" {
			words = append(words, strconv.QuoteToGraphic(e.Name))
		}
		if e.Value != "" {
			words = append(words, "=", strconv.QuoteToGraphic(e.Value))
		}
		fmt.Fprintf(&out, "%s (%d,%d %dx%d)\n", strings.Join(append(words, e.States...), " "), e.X, e.Y, e.Width, e.Height)
	}
	return out.String()
}
