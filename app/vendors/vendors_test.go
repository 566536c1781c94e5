package vendors

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/screen"
	"belljar/app/settings"
)

// recorder is a computer that only notes its actions, and whose owner says yes.
type recorder struct {
	Computer
	did []string
}

func (*recorder) Size() image.Point                                { return image.Pt(2000, 500) }
func (*recorder) Windows(context.Context) ([]client.Window, error) { return nil, nil }

func (r *recorder) Confirm(_ context.Context, what, warning string) error {
	r.did = append(r.did, "ask "+what+": "+warning)
	return nil
}

func (r *recorder) Act(_ context.Context, batch []client.Action, _ *screen.Options) (client.ActionsResponse, error) {
	for _, a := range batch {
		data, _ := json.Marshal(a)
		r.did = append(r.did, strings.NewReplacer(`{"type":`, "", `"`, "", "}", "").Replace(string(data)))
	}
	return client.ActionsResponse{Screenshot: &client.Screenshot{Data: []byte("png"), Format: "png"}}, nil
}

func run(vendor client.Vendor, body string) (did, reply string, err error) {
	r := new(recorder)
	answer, _, err := (&Turn{Computer: r, Memory: new(Memory), Config: new(settings.Config)}).Run(context.Background(), vendor, []byte(body))
	data, _ := json.Marshal(answer)
	return strings.Join(r.did, " "), string(data), err
}

func TestGeminisVocabularies(t *testing.T) {
	const at = `"x":500,"y":999`
	for call, want := range map[string]string{
		`triple_click {` + at + `}`:                          "click,x:1000,y:499,button:left,count:3",
		`hover_at {` + at + `}`:                              "move,x:1000,y:499",
		`mouse_down {` + at + `}`:                            "move,x:1000,y:499 mouse_down",
		`scroll {` + at + `,"direction":"up"}`:               "scroll,x:1000,y:499,dy:-3",
		`scroll_at {` + at + `,"direction":"right"}`:         "scroll,x:1000,y:499,dx:16",
		`scroll_document {"direction":"left"}`:               "scroll,x:1000,y:250,dx:-10",
		`drag_and_drop {"x":0,"y":0,"end_x":1,"end_y":1000}`: "drag,path:[{x:0,y:0,{x:2,y:499]",
		`type {"text":"a","press_enter":true}`:               "type,text:a key,keys:Enter",
		`key_combination {"keys":"Control+A"}`:               "key,keys:Control+A",
		`hotkey {"keys":["Control","+"]}`:                    "key,keys:Control+plus",
		`key_up {"key":"Shift"}`:                             "key_up,key:Shift",
		`wait {}`:                                            "wait,ms:1000",
		`wait_5_seconds {}`:                                  "wait,ms:5000",
		`navigate {"url":"a.test"}`:                          "open,target:https://a.test",
		`open_web_browser {}`:                                "open,target:browser",
		`go_forward {}`:                                      "key,keys:alt+Right",
		`click {"x":1001,"y":0}`:                             "",
		`long_press {` + at + `}`:                            "",
	} {
		name, args, _ := strings.Cut(call, " ")
		did, reply, err := run(client.VendorGemini, fmt.Sprintf(`{"name":%q,"args":%s}`, name, args))
		require.NoError(t, err, call)
		assert.Equal(t, want, did, call)
		assert.Equal(t, want == "", strings.Contains(reply, `"error"`), call)
	}
}

func TestGeminisStepsAndSafety(t *testing.T) {
	const step = `{"type":"function_call","id":"1","name":"press_key","arguments":{"key":"Enter","safety_decision":{"decision":%q,"explanation":"It pays."}}}`
	did, reply, err := run(client.VendorGemini, fmt.Sprintf(step, "require_confirmation"))
	require.NoError(t, err)
	assert.Equal(t, "ask key “Enter”: It pays. key,keys:Enter", did)
	assert.JSONEq(t, `{"type":"function_result","name":"press_key","call_id":"1","result":[
		{"type":"text","text":"{\"safety_acknowledgement\":true,\"url\":\"about:blank\"}"},{"type":"image","mime_type":"image/png","data":"cG5n"}]}`, reply)

	did, _, err = run(client.VendorGemini, "["+fmt.Sprintf(step, "require_confirmation")+","+fmt.Sprintf(step, "blocked")+"]")
	assert.True(t, fault.Is(err, fault.Forbidden) && did == "", "%q, %v", did, err)
}

func TestAnyScreenFitsAndPointsComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(200, 4096)
		v, err := newView(client.VendorAnthropic, image.Pt(side.Draw(t, "width"), side.Draw(t, "height")), client.VendorOptions{})
		require.NoError(t, err)
		require.True(t, claudeLimit.allows(v.sent) && claudeLimit.allows(v.screen) == (v.sent == v.screen), v)
		aim := image.Pt(rapid.IntRange(0, v.sent.X-1).Draw(t, "x"), rapid.IntRange(0, v.sent.Y-1).Draw(t, "y"))
		hit, err := v.toScreen(float64(aim.X), float64(aim.Y))
		require.NoError(t, err)
		require.Equal(t, aim, v.toModel(hit))
	})
}

func FuzzEveryCallIsAnsweredOrRefused(f *testing.F) {
	f.Add(`{"type":"computer_call","call_id":"c","actions":[{"type":"drag","path":[[1,2],{"x":1e99}]},7]}`)
	f.Add(`[{"functionCall":{"name":"scroll","args":{"x":1,"y":1,"magnitude":-1e300}}},null]`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, vendor := range []client.Vendor{client.VendorOpenAI, client.VendorGemini} {
			if did, reply, err := run(vendor, body); err != nil && (did != "" || fault.Is(err, fault.Internal)) || err == nil && reply == "null" {
				t.Fatalf("%q, %q, %v", did, reply, err)
			}
		}
	})
}
