package fyneshell

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

const approvalsAdvice = "Allow only what the task needs. “Always allow” holds for later sandboxes too. " +
	"You can take a “No” back in Belljar's window, under the sandbox's “More”."

func (s *shell) ApprovalsWindow(model *tray.Approvals) tray.Window[tray.ApprovalsView] {
	return &pane[tray.ApprovalsView]{
		shell: s, title: "Requests – Belljar", size: fyne.NewSize(620, 560), closed: model.Closed,
		build: func(window fyne.Window) (fyne.CanvasObject, func(tray.ApprovalsView)) {
			return buildApprovals(window, model)
		},
	}
}

func buildApprovals(window fyne.Window, model *tray.Approvals) (fyne.CanvasObject, func(tray.ApprovalsView)) {
	var shown []tray.Request
	cards := map[string]*requestCard{}
	list, outcome := container.NewVBox(), paragraph("")
	nothing := &widget.Label{Text: "Nothing else is waiting.", Alignment: fyne.TextAlignCenter}
	refuseAll := newButton("No to all", func() { model.RefuseAll(shown) })
	later := newButton("", window.Close)
	scroll := container.NewVScroll(list)
	foot := container.NewVBox(widget.NewSeparator(), outcome, buttonRow(layout.NewSpacer(), refuseAll, later))
	content := container.NewBorder(paragraph(approvalsAdvice), foot, nil, nil, scroll)

	return content, func(view tray.ApprovalsView) {
		shown, list.Objects = view.Requests, nil
		kept := map[string]*requestCard{}
		for _, request := range shown {
			c := cards[request.Key]
			if c == nil || !slices.Equal(c.request.Choices, request.Choices) {
				c = newRequestCard(model, request)
			}
			c.show(request)
			kept[request.Key], list.Objects = c, append(list.Objects, c.box)
		}
		if cards, later.Text = kept, "Decide later"; len(shown) == 0 {
			list.Objects, later.Text = []fyne.CanvasObject{nothing}, "Close"
		}
		later.Refresh()
		refuseAll.Hidden = len(shown) < 2
		outcome.Hidden = view.Outcome.Text == ""
		sayNotice(outcome, view.Outcome)
		relayOut(foot, content, list)
		scroll.Refresh()
		foot.Refresh()
	}
}

// requestCard stays in place while its request changes, and so keeps its tick.
type requestCard struct {
	box           *fyne.Container
	request       tray.Request
	lines, status *widget.Label
	warning       warning
	buttons       []*pushButton
}

func newRequestCard(model *tray.Approvals, request tray.Request) *requestCard {
	c := &requestCard{
		lines: paragraph(""), status: &widget.Label{SizeName: theme.SizeNameCaptionText}, warning: newWarning(""),
	}
	subdomains := newTickBox(request.Subdomains, nil)
	options := container.NewHBox(subdomains, layout.NewSpacer(), container.NewCenter(c.status))
	subdomains.Hidden, options.Hidden = request.Subdomains == "", request.Status == ""
	var buttons []fyne.CanvasObject
	for _, choice := range request.Choices {
		button := newButton(choice.Label, func() { model.Answer(c.request, choice, subdomains.Checked) })
		if choice.Allow && len(buttons) == 0 { // The narrowest yes.
			button.Importance = widget.HighImportance
		}
		if !choice.Allow {
			button.Icon = theme.CancelIcon()
			buttons = append(buttons, layout.NewSpacer())
		}
		c.buttons, buttons = append(c.buttons, button), append(buttons, button)
	}
	body := container.New(layout.NewCustomPaddedVBoxLayout(0),
		tight(heading(request.Title), c.lines), c.warning.Container, options, container.NewPadded(buttonRow(buttons...)))
	c.box = card(body)
	return c
}

func (c *requestCard) show(request tray.Request) {
	c.request = request
	if text := strings.Join(request.Lines, "\n"); text != c.lines.Text || request.Warning != c.warning.label.Text || request.Status != c.status.Text {
		c.lines.SetText(text)
		c.warning.say(request.Warning)
		c.status.SetText(request.Status)
		c.box.Refresh()
	}
	for i, choice := range request.Choices {
		enable(c.buttons[i], !request.Busy && (request.Steady || !choice.Allow))
	}
}
