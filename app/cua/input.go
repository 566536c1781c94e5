package cua

import (
	"context"
	"encoding/json"
	"math"

	"belljar/app/actions"
	"belljar/app/client"
	"belljar/app/keys"
)

const anywhere = "x=null y=null "

var inputCommands = map[string]command{
	"left_click":   click(anywhere+`button="left"`, 1),
	"right_click":  click(anywhere+`button="right"`, 1),
	"double_click": click(anywhere+`button="left"`, 2),
	"move_cursor":  one("x y", func(p params) client.Action { return p.aim(client.Action{Type: client.ActionMove}) }),
	"mouse_down":   button(client.ActionMouseDown),
	"mouse_up":     button(client.ActionMouseUp),
	"drag":         {`path button="left" duration=0.5`, drag},
	"drag_to":      {`x y button="left" duration=0.5`, dragTo},

	"type_text": {"text", func(ctx context.Context, c Computer, p params) (Reply, error) {
		if p.Text == "" {
			return nil, nil
		}
		return act(ctx, c, client.Action{Type: client.ActionType, Text: p.Text})
	}},
	"press_key": one("key", func(p params) client.Action { return client.Action{Type: client.ActionKey, Keys: p.Key} }),
	"hotkey":    one("keys", func(p params) client.Action { return client.Action{Type: client.ActionKey, Keys: keys.Join(p.Keys)} }),
	"key_down":  one("key", func(p params) client.Action { return client.Action{Type: client.ActionKeyDown, Key: p.Key} }),
	"key_up":    one("key", func(p params) client.Action { return client.Action{Type: client.ActionKeyUp, Key: p.Key} }),
	"open":      one("target", func(p params) client.Action { return client.Action{Type: client.ActionOpen, Target: p.Target} }),

	"scroll":           {anywhere + "scroll_x=null scroll_y=null", scroll},
	"scroll_up":        scrollTowards("clicks=1", "up"),
	"scroll_down":      scrollTowards("clicks=1", "down"),
	"scroll_direction": scrollTowards("direction clicks=1", ""),
}

func act(ctx context.Context, c Computer, batch ...client.Action) (Reply, error) {
	answer, err := c.Act(ctx, batch, nil)
	if err == nil {
		err = actions.Failure(answer.Results)
	}
	return nil, err
}

func one(names string, action func(params) client.Action) command {
	return command{names, func(ctx context.Context, c Computer, p params) (Reply, error) { return act(ctx, c, action(p)) }}
}

// number is 0 for one that is absent.
func number(n *float64) int {
	if n == nil {
		return 0
	}
	return int(max(min(*n, math.MaxInt32), -math.MaxInt32))
}

func (p params) aim(a client.Action) client.Action {
	if p.X != nil {
		a.X = new(number(p.X))
	}
	if p.Y != nil {
		a.Y = new(number(p.Y))
	}
	return a
}

func click(names string, count int) command {
	return one(names, func(p params) client.Action {
		return p.aim(client.Action{Type: client.ActionClick, Button: p.Button, Count: count})
	})
}

func button(kind string) command {
	return command{anywhere + `button="left"`, func(ctx context.Context, c Computer, p params) (Reply, error) {
		press := client.Action{Type: kind, Button: p.Button}
		if p.X == nil && p.Y == nil {
			return act(ctx, c, press)
		}
		return act(ctx, c, p.aim(client.Action{Type: client.ActionMove}), press)
	}}
}

func drag(ctx context.Context, c Computer, p params) (Reply, error) {
	var pairs [][]float64
	a := client.Action{Type: client.ActionDrag, Button: p.Button}
	err := json.Unmarshal(p.Path, &pairs)
	for _, pair := range pairs {
		if len(pair) == 2 {
			a.Path = append(a.Path, client.Point{X: number(&pair[0]), Y: number(&pair[1])})
		}
	}
	if err != nil || len(a.Path) != len(pairs) {
		return nil, invalid("path must be a list of [x, y].")
	}
	return act(ctx, c, a)
}

func dragTo(ctx context.Context, c Computer, p params) (Reply, error) {
	from, err := c.Pointer(ctx)
	if err != nil {
		return nil, err
	}
	return act(ctx, c, client.Action{Type: client.ActionDrag, Button: p.Button, Path: []client.Point{client.Point(from), {X: number(p.X), Y: number(p.Y)}}})
}

// notches takes an amount that no hand would turn for pixels, which agents pass on from models.
func notches(amount *float64) int {
	const pixelsFrom = 50
	if n := number(amount); max(n, -n) < pixelsFrom {
		return n
	}
	return actions.Notches(*amount)
}

// scroll has two forms. With scroll_x or scroll_y, x and y are a point, and down is
// positive. Without, they are the amounts, and up is.
func scroll(ctx context.Context, c Computer, p params) (Reply, error) {
	if p.ScrollX != nil || p.ScrollY != nil {
		return turn(ctx, c, p.aim(client.Action{Type: client.ActionScroll, DX: notches(p.ScrollX), DY: notches(p.ScrollY)}))
	}
	return turn(ctx, c, client.Action{Type: client.ActionScroll, DX: notches(p.X), DY: -notches(p.Y)})
}

func turn(ctx context.Context, c Computer, a client.Action) (Reply, error) {
	if a.DX == 0 && a.DY == 0 {
		return nil, nil
	}
	return act(ctx, c, a)
}

func scrollTowards(names, direction string) command {
	return command{names, func(ctx context.Context, c Computer, p params) (Reply, error) {
		way, err := actions.Direction(direction + p.Direction)
		if err != nil {
			return nil, err
		}
		way = way.Mul(number(p.Clicks))
		return turn(ctx, c, client.Action{Type: client.ActionScroll, DX: way.X, DY: way.Y})
	}}
}
