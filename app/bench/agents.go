package bench

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"strings"
	"time"

	"belljar/app/client"
)

// leastAgentRatio is a cost of 1.2 times the baseline's, rounded to the strict side.
const leastAgentRatio = 0.834

// route is one way for an agent to click. step returns the settled screenshot, decoded from the answer.
type route struct {
	name string
	step func(context.Context) ([]byte, error)
}

// measureAgents takes the routes in turn, each round from another one on, so that
// a busy moment costs them all alike.
func measureAgents(ctx context.Context, l *lab) ([]Result, error) {
	l.say("Opening the page", 10)
	if err := l.setScene(ctx); err != nil {
		return nil, err
	}
	sandbox, err := l.Update(ctx, l.id, client.UpdateRequest{Agents: new(true)})
	if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithTimeout(ctx, patience)
	defer hangUp()
	overMCP, err := l.mcpRoutes(ctx, onWindow.click)
	if err != nil {
		return nil, err
	}
	routes := append(l.apiRoutes(onWindow.click, sandbox.Screen), overMCP...)
	times := make([][]float64, len(routes))
	for round := range rounds {
		l.say("Timing each route", 20+80*round/rounds)
		for turn := range routes {
			i := (round + turn) % len(routes)
			took, err := l.timeStep(ctx, routes[i])
			if err != nil {
				return nil, fmt.Errorf("timing %s: %w", routes[i].name, err)
			}
			times[i] = append(times[i], took.Seconds()*1000)
		}
	}
	var results []Result
	for i := 1; i < len(routes); i++ {
		results = append(results, faster(routes[i].name+"_vs_actions", median(times[i]), median(times[0]), leastAgentRatio))
	}
	return results, nil
}

// timeStep makes sure that the click was a hit, and the answer a whole screenshot.
func (l *lab) timeStep(ctx context.Context, r route) (time.Duration, error) {
	before, err := l.Screenshot(ctx, l.id, client.ScreenshotOptions{})
	if err != nil {
		return 0, err
	}
	began := time.Now()
	picture, err := r.step(ctx)
	took := time.Since(began)
	if err != nil {
		return 0, err
	}
	if size, _, err := image.DecodeConfig(bytes.NewReader(picture)); err != nil || size.Width != before.Width {
		return 0, errors.New("its answer holds no screenshot")
	}
	return took, until(ctx, "the click to show", func() (bool, error) {
		after, err := l.Screenshot(ctx, l.id, client.ScreenshotOptions{})
		return err == nil && !bytes.Equal(after.Data, before.Data), err
	})
}

func clickAt(p image.Point) []client.Action {
	return []client.Action{client.Action{Type: client.ActionClick}.At(p.X, p.Y)}
}

// apiRoutes starts with the baseline.
func (l *lab) apiRoutes(p image.Point, screen client.Screen) []route {
	return []route{
		{"actions", func(ctx context.Context) ([]byte, error) {
			answer, err := l.Act(ctx, l.id, client.ActionsRequest{Actions: clickAt(p), Screenshot: &client.ScreenshotOptions{}})
			if err != nil {
				return nil, err
			}
			return answer.Screenshot.Data, answer.Err()
		}},
		vendorRoute(l, client.VendorAnthropic,
			fmt.Sprintf(`{"type":"tool_use","id":"1","name":"computer","input":{"action":"left_click","coordinate":[%d,%d]}}`, p.X, p.Y),
			func(r struct {
				Content []struct{ Source struct{ Data []byte } }
			}) (picture []byte) {
				for _, block := range r.Content {
					picture = append(picture, block.Source.Data...)
				}
				return picture
			}),
		vendorRoute(l, client.VendorOpenAI,
			fmt.Sprintf(`{"type":"computer_call","call_id":"1","actions":[{"type":"click","button":"left","x":%d,"y":%d}]}`, p.X, p.Y),
			func(r struct{ Output map[string]string }) []byte {
				_, encoded, _ := strings.Cut(r.Output["image_url"], ",")
				picture, _ := base64.StdEncoding.DecodeString(encoded) // timeStep checks it.
				return picture
			}),
		vendorRoute(l, client.VendorGemini,
			fmt.Sprintf(`{"name":"click","args":{"x":%d,"y":%d}}`, p.X*1000/screen.Width, p.Y*1000/screen.Height),
			func(r struct {
				Parts [1]struct{ InlineData struct{ Data []byte } }
			}) []byte {
				return r.Parts[0].InlineData.Data
			}),
	}
}

func vendorRoute[Reply any](l *lab, vendor client.Vendor, call string, picture func(Reply) []byte) route {
	return route{string(vendor), func(ctx context.Context) ([]byte, error) {
		answer, err := l.ToolCall(ctx, l.id, vendor, json.RawMessage(call), client.VendorOptions{})
		if err != nil {
			return nil, err
		}
		if answer.Failure != "" {
			return nil, errors.New(answer.Failure)
		}
		var reply Reply
		err = json.Unmarshal(answer.Body, &reply)
		return picture(reply), err
	}}
}
