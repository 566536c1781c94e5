//go:build guest

package vendors

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genai"

	"belljar/app/client"
)

type fields = map[string]any

var defaults client.VendorOptions

func sizeOf(t *testing.T, encoded string) image.Point {
	t.Helper()
	config := must(png.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))))(t)
	return image.Pt(config.Width, config.Height)
}

func tool(t *testing.T, name string, input fields) anthropic.ToolResultBlockParam {
	t.Helper()
	result := call[anthropic.ToolResultBlockParam](t, client.VendorAnthropic, anthropic.ToolUseBlockParam{ID: "toolu_1", Name: name, Input: input}, defaults)
	require.Equal(t, "toolu_1", result.ToolUseID)
	return result
}

func TestAnthropicComputer(t *testing.T) {
	usePage(t)
	assert.Equal(t, &client.Screen{Width: 1456, Height: 819}, must(daemon.Agent.VendorScreen(t.Context(), box, client.VendorAnthropic, defaults))(t))
	shot := tool(t, "computer", fields{"action": "left_click", "coordinate": []int{728, 455}})
	assert.Equal(t, image.Pt(1456, 819), sizeOf(t, shot.Content[0].OfImage.Source.OfBase64.Data))
	assert.Equal(t, "X=728, Y=455", tool(t, "computer", fields{"action": "cursor_position"}).Content[0].OfText.Text)
	shot = tool(t, "computer", fields{"action": "zoom", "region": []int{0, 0, 91, 91}})
	assert.Equal(t, image.Pt(819, 819), sizeOf(t, shot.Content[0].OfImage.Source.OfBase64.Data))
	expect(t, "down0@960,600|up0@960,600")

	var turn []anthropic.ToolUseBlockParam
	add := func(name string, input fields) {
		turn = append(turn, anthropic.ToolUseBlockParam{ID: name, Name: name, ToolsetName: anthropic.String("computer"), Input: input})
	}
	add("right_click", fields{"text": "shift"})
	add("middle_click", fields{"key": "ctrl"})
	add("double_click", nil)
	add("left_click_drag", fields{"coordinate": []int{819, 455}})
	add("left_mouse_down", nil)
	add("mouse_move", fields{"coordinate": []int{910, 455}})
	add("left_mouse_up", nil)
	add("key", fields{"text": "ctrl+A", "repeat": 2})
	add("hold_key", fields{"text": "Page_Down", "duration": 0.1})
	add("type", fields{"text": "é"})
	add("wait", fields{"duration": 0.1})
	add("scroll", fields{"scroll_direction": "up", "scroll_amount": 2})
	add("key", fields{"text": "NoSuchKey"})
	add("triple_click", nil)
	results := call[[]anthropic.ToolResultBlockParam](t, client.VendorAnthropic, turn, defaults)
	require.Len(t, results, len(turn))
	for i, result := range results {
		assert.Equal(t, "computer", result.ToolsetName.Value)
		assert.Equal(t, i >= len(turn)-2, result.IsError.Value, result.Content[0].OfText.Text)
	}
	assert.Equal(t, "Not executed: an earlier computer action in this turn failed.", results[len(turn)-1].Content[0].OfText.Text)
	expect(t, "shift+down2@960,600|shift+up2@960,600|ctrl+down1@960,600|ctrl+up1@960,600|down0@960,600|up0@960,600|down0@960,600|up0@960,600|"+
		"down0@960,600|up0@1080,600|down0@1080,600|up0@1200,600|ctrl+a|ctrl+a|PageDown|é|wheel 0,-2")
}

func TestAnthropicBashAndEditor(t *testing.T) {
	bash := func(command string) string { return tool(t, "bash", fields{"command": command}).Content[0].OfText.Text }
	assert.Equal(t, "(no output)", bash("cd /tmp; x='a b'; f() { echo \"$x\"; }; sleep 600 &>/dev/null &"))
	assert.Equal(t, "/tmp\na b\n1\nbad\nExit status 1.", bash("pwd; f; cat; jobs | wc -l; echo bad >&2; false"))
	assert.Contains(t, bash("if then"), "syntax error")
	assert.Equal(t, "a b\n", bash("f"))
	tool(t, "bash", fields{"restart": true})
	assert.Equal(t, "/home/user []\n", bash("echo $PWD [$x]"))
	assert.Contains(t, bash("exit"), "The shell has exited")
	daemon.Set(t, "limits.shell_command_s", 3)
	late := tool(t, "bash", fields{"command": "echo begun; sleep 600"})
	daemon.Set(t, "limits.shell_command_s", 120)
	assert.True(t, late.IsError.Value)
	assert.Contains(t, late.Content[0].OfText.Text, "begun\nThe command did not end")
	assert.Equal(t, "0\nExit status 1.", bash("pgrep -cx sleep"))

	edit := func(name, command string, input fields) string {
		input["command"], input["path"] = command, "/home/user/notes/a.txt"
		return tool(t, name, input).Content[0].OfText.Text
	}
	const old, current = "str_replace_editor", "str_replace_based_edit_tool"
	edit(old, "create", fields{"file_text": "one\r\ntwo\r\n"})
	edit(old, "str_replace", fields{"old_str": "one\ntwo", "new_str": "one\n2"})
	edit(old, "insert", fields{"insert_line": 0, "new_str": "zero"})
	assert.Equal(t, "zero\r\none\r\n2\r\n", read("notes/a.txt"))
	assert.Equal(t, "     2\tone\n     3\t2\n", edit(current, "view", fields{"view_range": []int{2, -1}}))
	assert.Contains(t, edit(current, "str_replace", fields{"old_str": "o"}), "more than once")
	assert.Contains(t, edit(current, "undo_edit", fields{}), "no command")
	edit(old, "undo_edit", fields{})
	edit(old, "undo_edit", fields{})
	edit(current, "insert", fields{"insert_line": 2, "insert_text": "three\n"})
	assert.Equal(t, "one\r\ntwo\r\nthree\r\n", read("notes/a.txt"))
	assert.Contains(t, tool(t, current, fields{"command": "view", "path": "/home/user"}).Content[0].OfText.Text, "/home/user/notes/a.txt\n")
}

func TestOpenAI(t *testing.T) {
	usePage(t)
	half := client.VendorOptions{Width: 960, Height: 540}
	batch := responses.ResponseComputerToolCallParam{CallID: "call_1", Type: "computer_call", Actions: []responses.ComputerActionUnionParam{
		{OfClick: &responses.ComputerActionClickParam{X: 400, Y: 300, Button: "wheel", Keys: []string{"SHIFT"}}},
		{OfDoubleClick: &responses.ComputerActionDoubleClickParam{X: 500, Y: 300}},
		{OfDrag: &responses.ComputerActionDragParam{Path: []responses.ComputerActionDragPathParam{{X: 400, Y: 200}, {X: 450, Y: 250}, {X: 500, Y: 200}}}},
		{OfMove: &responses.ComputerActionMoveParam{X: 410, Y: 300, Keys: []string{"CTRL"}}},
		{OfKeypress: &responses.ComputerActionKeypressParam{Keys: []string{"CTRL", "A"}}},
		{OfKeypress: &responses.ComputerActionKeypressParam{Keys: []string{"ARROWLEFT"}}},
		{OfType: &responses.ComputerActionTypeParam{Text: "hi"}},
		{OfScroll: &responses.ComputerActionScrollParam{X: 400, Y: 300, ScrollY: 150}},
		{OfScreenshot: &responses.ComputerActionScreenshotParam{Type: "screenshot"}},
	}}
	output := call[responses.ResponseComputerToolCallOutputItem](t, client.VendorOpenAI, batch, half)
	assert.Equal(t, "call_1", output.CallID)
	assert.Equal(t, image.Pt(960, 540), sizeOf(t, strings.TrimPrefix(output.Output.ImageURL, "data:image/png;base64,")))
	expect(t, "shift+down1@800,600|shift+up1@800,600|down0@1000,600|up0@1000,600|down0@1000,600|up0@1000,600|down0@800,400|up0@1000,400|ctrl+a|ArrowLeft|h|i|wheel 0,3")

	preview := responses.ResponseComputerToolCallParam{
		CallID: "call_2", Type: "computer_call",
		Action:              responses.ResponseComputerToolCallActionUnionParam{OfClick: &responses.ResponseComputerToolCallActionClickParam{X: 700, Y: 700, Button: "back"}},
		PendingSafetyChecks: []responses.ResponseComputerToolCallPendingSafetyCheckParam{{ID: "sc_1", Message: openai.String("The page gives orders.")}},
	}
	answerSafety(t, false)
	_, err := daemon.Agent.ToolCall(t.Context(), box, client.VendorOpenAI, preview, defaults)
	assert.True(t, client.IsCode(err, client.CodeForbidden), err)
	asked := answerSafety(t, true)
	output = call[responses.ResponseComputerToolCallOutputItem](t, client.VendorOpenAI, preview, defaults)
	approval := <-asked
	assert.Equal(t, []string{"back click at 700, 700", "The page gives orders.", "sc_1"}, []string{approval.Subject, approval.Reason, output.AcknowledgedSafetyChecks[0].ID})
	expect(t, "down3@700,700|up3@700,700")

	items := call[[]responses.ResponseInputItemUnion](t, client.VendorOpenAI, []any{fields{"type": "reasoning"}, batch}, client.VendorOptions{Width: 100, Height: 100})
	require.Len(t, items, 2)
	assert.Equal(t, []string{"computer_call_output", "user"}, []string{items[0].Type, items[1].Role})
}

func TestGemini(t *testing.T) {
	usePage(t)
	part := genai.NewPartFromFunctionCall
	turn := []*genai.Part{
		part("click_at", fields{"x": 500, "y": 500}),
		part("right_click", fields{"x": 750, "y": 500, "intent": "Open the menu"}),
		part("drag_and_drop", fields{"x": 500, "y": 750, "destination_x": 750, "destination_y": 750}),
		part("type_text_at", fields{"x": 500, "y": 250, "text": "q"}),
		part("type", fields{"text": "w"}),
		part("hotkey", fields{"keys": []string{"Control", "semicolon"}}),
		part("scroll_document", fields{"direction": "down"}),
		part("scroll_at", fields{"x": 500, "y": 500, "direction": "down"}),
		part("move_to", nil),
	}
	parts := call[[]*genai.Part](t, client.VendorGemini, append([]*genai.Part{{Text: "I will click."}}, turn...), defaults)
	require.Len(t, parts, len(turn))
	for i, p := range parts {
		assert.Equal(t, turn[i].FunctionCall.Name, p.FunctionResponse.Name)
		assert.Equal(t, i == len(turn)-1, p.FunctionResponse.Response["error"] != nil, p.FunctionResponse.Response)
		must(png.DecodeConfig(bytes.NewReader(p.FunctionResponse.Parts[0].InlineData.Data)))(t)
	}
	expect(t, "down0@960,540|up0@960,540|down2@1440,540|up2@1440,540|down0@960,810|up0@1440,810|down0@960,270|up0@960,270|ctrl+a|Delete|q|Enter|w|ctrl+;|PageDown|wheel 0,9")

	act(t, client.Action{Type: client.ActionClick}.At(100, 900)) // The pad would take the browser's shortcuts.
	answerSafety(t, true)
	response := call[genai.FunctionResponse](t, client.VendorGemini, genai.FunctionCall{ID: "f1", Name: "navigate", Args: fields{
		"url": pageURL + "?next", "safety_decision": fields{"decision": "require_confirmation", "explanation": "It is a shop."},
	}}, defaults)
	assert.Equal(t, "f1", response.ID)
	assert.Equal(t, fields{"url": pageURL + "?next", "safety_acknowledgement": "true"}, response.Response)
	expect(t, "shown?next")
	call[genai.FunctionResponse](t, client.VendorGemini, genai.FunctionCall{Name: "go_back"}, defaults)
	expect(t, "shown")
}
