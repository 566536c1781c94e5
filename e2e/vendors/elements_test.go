//go:build guest

package vendors

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func elements(t *testing.T) *client.ElementList {
	t.Helper()
	began := time.Now()
	list := must(daemon.Agent.Elements(t.Context(), box))(t)
	t.Logf("%d elements in %v", len(list.Elements), time.Since(began))
	return list
}

func find(t *testing.T, list *client.ElementList, role, name string) client.Element {
	t.Helper()
	i := slices.IndexFunc(list.Elements, func(e client.Element) bool { return e.Role == role && e.Name == name })
	require.GreaterOrEqual(t, i, 0, "no %s %q in\n%s", role, name, list.Outline())
	return list.Elements[i]
}

func clickOn(e client.Element) client.Action {
	return client.Action{Type: client.ActionClick, Element: e.ID}
}

func refusal(t *testing.T, e client.Element) string {
	t.Helper()
	return must(daemon.Agent.Act(t.Context(), box, client.ActionsRequest{Actions: []client.Action{clickOn(e)}}))(t).Results[0].Code
}

func TestABlankTabIsListedWhole(t *testing.T) {
	usePage(t)
	act(t, client.Action{Type: client.ActionKey, Keys: "ctrl+t"})
	defer act(t, client.Action{Type: client.ActionKey, Keys: "ctrl+w"})
	rig.Eventually(t, patience, func() error {
		if strings.Contains(elements(t).Outline(), `window "Test page`) {
			return errors.New("the new tab is not in front")
		}
		return nil
	})
	assert.False(t, elements(t).Truncated)
}

func TestInputAfterAnOpenWaitsForThePage(t *testing.T) {
	usePage(t)
	act(t, client.Action{Type: client.ActionOpen, Target: pageURL + "?slow"},
		client.Action{Type: client.ActionClick}.At(900, 600), client.Action{Type: client.ActionType, Text: "hi"})
	expect(t, "shown?slow|down0@900,600|up0@900,600|h|i")
	act(t, client.Action{Type: client.ActionKey, Keys: "ctrl+l"}, client.Action{Type: client.ActionKey, Keys: "ctrl+w"})
}

func TestAnOpenListsOptionsAreElements(t *testing.T) {
	usePage(t)
	list := elements(t)
	size, check := find(t, list, "combobox", "Size"), find(t, list, "button", "Check")
	act(t, clickOn(size))
	rig.Eventually(t, patience, func() error {
		if list = elements(t); !strings.Contains(list.Outline(), `"Large"`) {
			return errors.New("no option in\n" + list.Outline())
		}
		return nil
	})
	i := slices.IndexFunc(list.Elements, func(e client.Element) bool { return e.Name == "Large" })
	act(t, clickOn(list.Elements[i]), clickOn(check))
	expect(t, "Large|checked")
}

func TestElements(t *testing.T) {
	usePage(t)
	list := elements(t)
	assert.NotContains(t, list.Outline(), "hunter2")
	assert.Empty(t, find(t, list, "password", "Secret").Value)
	name, send := find(t, list, "textbox", "Name"), find(t, list, "button", "Send")
	act(t, clickOn(find(t, list, "link", "terms of sale")), clickOn(name), client.Action{Type: client.ActionType, Text: "Zoë"}, clickOn(send))
	expect(t, "terms|sent Zoë")
	command := exec.Command(daemon.Program, "elements", box)
	command.Env = daemon.Env
	assert.Contains(t, string(must(command.Output())(t)), name.ID+` textbox "Name" = "Zoë"`)
	assert.Equal(t, client.CodeNotFound, refusal(t, send))

	act(t, client.Action{Type: client.ActionOpen, Target: pageURL + "?long"})
	expect(t, "shown?long")
	elements(t)
	list = elements(t)
	first := find(t, list, "link", "link 0")
	assert.NotContains(t, list.Outline(), "link 100")
	act(t, client.Action{Type: client.ActionScroll, DY: 30}.At(300, 700), client.Action{Type: client.ActionWait, MS: 1500})
	assert.Regexp(t, `link "link 1\d\d"`, elements(t).Outline())
	assert.Equal(t, client.CodeConflict, refusal(t, first))

	act(t, client.Action{Type: client.ActionKey, Keys: "ctrl+w"}, client.Action{Type: client.ActionOpen, Target: "editor"})
	act(t, clickOn(find(t, elements(t), "menu", "File")), client.Action{Type: client.ActionWait, MS: 1500})
	act(t, clickOn(find(t, elements(t), "menuitem", "Quit")))
}
