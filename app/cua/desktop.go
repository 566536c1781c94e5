package cua

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/screen"
)

var desktopCommands = map[string]command{
	"screenshot": {`format="png" quality=95`, func(ctx context.Context, c Computer, p params) (Reply, error) {
		answer, err := c.Act(ctx, nil, &screen.Options{Format: p.Format, Quality: number(&p.Quality)})
		if err != nil {
			return nil, err
		}
		return Reply{"image_data": answer.Screenshot.Data, "format": answer.Screenshot.Format}, nil
	}},
	"get_screen_size": {"", func(_ context.Context, c Computer, _ params) (Reply, error) {
		return Reply{"size": client.Screen{Width: c.Size().X, Height: c.Size().Y}}, nil
	}},
	"get_cursor_position": {"", func(ctx context.Context, c Computer, _ params) (Reply, error) {
		at, err := c.Pointer(ctx)
		return Reply{"position": client.Point(at)}, err
	}},
	"to_screen_coordinates":     {"x y", samePoint},
	"to_screenshot_coordinates": {"x y", samePoint},
	"copy_to_clipboard": {"", func(ctx context.Context, c Computer, _ params) (Reply, error) {
		text, err := c.Clipboard(ctx)
		return Reply{"content": text}, err
	}},
	"set_clipboard": {"text", func(ctx context.Context, c Computer, p params) (Reply, error) {
		return nil, c.SetClipboard(ctx, p.Text)
	}},

	"get_current_window_id":   aboutWindow("", func(w client.Window) Reply { return Reply{"window_id": json.Number(w.ID)} }),
	"get_active_window_title": aboutWindow("", func(w client.Window) Reply { return Reply{"result": w.Title} }),
	"get_active_window_bounds": aboutWindow("", func(w client.Window) Reply {
		return Reply{"bounds": Reply{"x": w.X, "y": w.Y, "width": w.Width, "height": w.Height}}
	}),
	"get_window_name":         aboutWindow("window_id", func(w client.Window) Reply { return Reply{"name": w.Title} }),
	"get_window_size":         aboutWindow("window_id", func(w client.Window) Reply { return Reply{"width": w.Width, "height": w.Height} }),
	"get_window_position":     aboutWindow("window_id", func(w client.Window) Reply { return Reply{"x": w.X, "y": w.Y} }),
	"get_application_windows": {"app", applicationWindows},
	"set_window_size":         changeWindow("window_id width height", client.WindowResize),
	"set_window_position":     changeWindow("window_id x y", client.WindowMove),
	"activate_window":         changeWindow("window_id", client.WindowFocus),
	"maximize_window":         changeWindow("window_id", client.WindowMaximize),
	"minimize_window":         changeWindow("window_id", client.WindowMinimize),
	"close_window":            changeWindow("window_id", client.WindowClose),

	"get_accessibility_tree":  {"", accessibilityTree},
	"find_element":            {"role=null title=null value=null", findElement},
	"get_desktop_environment": constant("", Reply{"environment": "belljar"}),
	"set_wallpaper":           unsupported("path", "A sandbox's wallpaper cannot be changed."),
	"diorama_cmd":             unsupported("action=null", "Diorama is for Cua's own macOS machines."),
}

func unsupported(names, why string) command {
	return command{names, func(context.Context, Computer, params) (Reply, error) {
		return nil, fault.New(fault.Unsupported, "%s", why)
	}}
}

// samePoint serves both conversions, as screenshots have the screen's size.
func samePoint(_ context.Context, _ Computer, p params) (Reply, error) {
	return Reply{"coordinates": []*float64{p.X, p.Y}}, nil
}

// windowID takes a number or a string.
func (p params) windowID() string { return strings.Trim(string(p.Window), `" `) }

// aboutWindow describes the window with the id, or the focused one if it takes none.
func aboutWindow(names string, describe func(client.Window) Reply) command {
	return command{names, func(ctx context.Context, c Computer, p params) (Reply, error) {
		windows, err := c.Windows(ctx)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(windows, func(w client.Window) bool { return names == "" && w.Focused || w.ID == p.windowID() })
		if i < 0 {
			return nil, fault.New(fault.NotFound, "There is no such window.")
		}
		return describe(windows[i]), nil
	}}
}

func applicationWindows(ctx context.Context, c Computer, p params) (Reply, error) {
	windows, err := c.Windows(ctx)
	ids := []json.Number{}
	for _, w := range windows {
		if strings.Contains(fold(w.Title), fold(p.App)) {
			ids = append(ids, json.Number(w.ID))
		}
	}
	return Reply{"windows": ids}, err
}

func changeWindow(names, action string) command {
	return command{names, func(ctx context.Context, c Computer, p params) (Reply, error) {
		at := p.aim(client.Action{})
		return nil, c.ChangeWindow(ctx, p.windowID(), client.WindowRequest{Action: action, X: at.X, Y: at.Y, Width: number(&p.Width), Height: number(&p.Height)})
	}}
}

// node is an element as Cua shapes one.
type node struct {
	Role     string        `json:"role"`
	Title    string        `json:"title"`
	Value    string        `json:"value"`
	Position client.Point  `json:"position"`
	Size     client.Screen `json:"size"`
	Children []*node       `json:"children"`
}

func newNode(e client.Element) *node {
	return &node{e.Role, e.Name, e.Value, client.Point{X: e.X, Y: e.Y}, client.Screen{Width: e.Width, Height: e.Height}, []*node{}}
}

func accessibilityTree(ctx context.Context, c Computer, _ params) (Reply, error) {
	list, err := c.Elements(ctx)
	nodes := map[string]*node{"": newNode(client.Element{Role: "desktop", Width: c.Size().X, Height: c.Size().Y})}
	for _, e := range list.Elements {
		nodes[e.ID] = newNode(e)
		nodes[e.Parent].Children = append(nodes[e.Parent].Children, nodes[e.ID])
	}
	return Reply{"tree": nodes[""]}, err
}

func findElement(ctx context.Context, c Computer, p params) (Reply, error) {
	list, err := c.Elements(ctx)
	if err != nil {
		return nil, err
	}
	matches := func(has, wanted string) bool { return wanted == "" || fold(has) == fold(wanted) }
	for _, e := range list.Elements {
		if matches(e.Role, p.Role) && matches(e.Name, p.Title) && matches(e.Value, p.Value) {
			return Reply{"element": newNode(e)}, nil
		}
	}
	return nil, fault.New(fault.NotFound, "No such element is on the screen.")
}
