package actions

import (
	"image"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/keys"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// step is a checked action: inputs with keys held around them, something to
// open, or a wait.
type step struct {
	hold   []keys.Keysym
	inputs []wire.Input
	open   string
	wait   time.Duration
	// element, if set, is where the pointer goes first.
	element uint32
}

// compiler turns actions into steps for one screen.
type compiler struct {
	screen image.Rectangle
	config *settings.Config
}

// kind is one type of action.
type kind struct {
	fields  []string
	compile func(compiler, client.Action) (step, error)
}

var kinds = map[string]kind{
	client.ActionMove:      {[]string{"x", "y"}, compiler.move},
	client.ActionClick:     {[]string{"x", "y", "element", "button", "count", "hold"}, compiler.click},
	client.ActionMouseDown: {[]string{"button"}, compiler.mouseButton},
	client.ActionMouseUp:   {[]string{"button"}, compiler.mouseButton},
	client.ActionDrag:      {[]string{"path", "button", "hold"}, compiler.drag},
	client.ActionScroll:    {[]string{"x", "y", "dx", "dy", "hold"}, compiler.scroll},
	client.ActionType:      {[]string{"text"}, compiler.text},
	client.ActionKey:       {[]string{"keys", "repeat"}, compiler.key},
	client.ActionKeyDown:   {[]string{"key"}, compiler.keyDown},
	client.ActionKeyUp:     {[]string{"key"}, compiler.keyUp},
	client.ActionWait:      {[]string{"ms"}, compiler.wait},
	client.ActionOpen:      {[]string{"target"}, compiler.open},
}

func compile(actions []client.Action, screen image.Rectangle, config *settings.Config) ([]step, error) {
	if err := settings.BatchActions.Check(config, "The number of actions", len(actions)); err != nil {
		return nil, err
	}
	c := compiler{screen: screen, config: config}
	steps := make([]step, len(actions))
	for i, action := range actions {
		var err error
		if steps[i], err = c.action(action); err != nil {
			f := fault.From(err)
			return nil, fault.New(f.Code, "actions[%d]: %s Nothing was run.", i, f.Detail).WithHint("%s", f.Hint)
		}
	}
	return steps, nil
}

func (c compiler) action(a client.Action) (step, error) {
	a.Type = fold(a.Type)
	k, ok := kinds[a.Type]
	if !ok {
		return step{}, invalid("There is no action of type %.40q.", a.Type).
			WithHint("The types are %s.", strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	for _, field := range givenFields(a) {
		if !slices.Contains(k.fields, field) {
			return step{}, invalid("The %s action has no field %q.", a.Type, field).
				WithHint("It takes %s.", strings.Join(k.fields, ", "))
		}
	}
	s, err := k.compile(c, a)
	if err != nil || len(a.Hold) == 0 {
		return s, err
	}
	s.hold, err = c.checkChord(keys.Held(a.Hold))
	return s, err
}

func givenFields(a client.Action) []string {
	given := map[string]bool{
		"x": a.X != nil, "y": a.Y != nil, "button": a.Button != "", "count": a.Count != 0,
		"hold": len(a.Hold) > 0, "path": len(a.Path) > 0, "dx": a.DX != 0, "dy": a.DY != 0,
		"text": a.Text != "", "keys": a.Keys != "", "repeat": a.Repeat != 0, "key": a.Key != "",
		"ms": a.MS != 0, "target": a.Target != "", "element": a.Element != "",
	}
	maps.DeleteFunc(given, func(_ string, isGiven bool) bool { return !isGiven })
	return slices.Sorted(maps.Keys(given))
}

func (c compiler) move(a client.Action) (step, error) {
	if a.X == nil && a.Y == nil {
		return step{}, invalid("A move needs x and y.")
	}
	inputs, err := c.aim(a)
	return step{inputs: inputs}, err
}

func (c compiler) click(a client.Action) (step, error) {
	inputs, err := c.aim(a)
	if err != nil {
		return step{}, err
	}
	b, err := buttonNamed(a.Button)
	if err != nil {
		return step{}, err
	}
	count, err := c.times("count", a.Count)
	if err != nil {
		return step{}, err
	}
	s := step{inputs: append(inputs, slices.Repeat([]wire.Input{button(b, true), button(b, false)}, count)...)}
	switch {
	case a.Element != "" && a.X != nil:
		err = invalid("A click takes x and y or an element, not both.")
	case a.Element != "":
		s.element, err = parseElement(a.Element)
	}
	return s, err
}

func (c compiler) mouseButton(a client.Action) (step, error) {
	b, err := buttonNamed(a.Button)
	return step{inputs: []wire.Input{button(b, a.Type == client.ActionMouseDown)}}, err
}

func (c compiler) drag(a client.Action) (step, error) {
	if len(a.Path) < 2 {
		return step{}, invalid("A drag needs a path of two points or more.")
	}
	if err := settings.DragPoints.Check(c.config, "The number of points", len(a.Path)); err != nil {
		return step{}, err
	}
	path := make([]image.Point, len(a.Path))
	for i, p := range a.Path {
		path[i] = image.Pt(p.X, p.Y)
		if err := c.checkPoint(path[i]); err != nil {
			return step{}, err
		}
	}
	b, err := buttonNamed(a.Button)
	return step{inputs: drag(path, b)}, err
}

func (c compiler) scroll(a client.Action) (step, error) {
	if a.DX == 0 && a.DY == 0 {
		return step{}, invalid("A scroll needs dx or dy.").WithHint("They count notches of the wheel, positive right and down.")
	}
	for _, notches := range []int{a.DX, -max(a.DX, -math.MaxInt), a.DY, -max(a.DY, -math.MaxInt)} {
		if err := settings.ActionRepeat.Check(c.config, "The number of notches (not pixels)", notches); err != nil {
			return step{}, err
		}
	}
	inputs, err := c.aim(a)
	return step{inputs: append(inputs, wire.Input{Kind: wire.InputScroll, X: a.DX, Y: a.DY})}, err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (c compiler) text(a client.Action) (step, error) {
	if a.Text == "" {
		return step{}, invalid("A type action needs text.")
	}
	text := lineEnds.Replace(strings.TrimPrefix(a.Text, "\ufeff"))
	if err := settings.TypeChars.Check(c.config, "The number of characters", utf8.RuneCountInString(text)); err != nil {
		return step{}, err
	}
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return step{}, invalid("The control character %U cannot be typed.", r).WithHint("Press its key with a key action.")
		}
	}
	return step{inputs: []wire.Input{{Kind: wire.InputText, Text: text}}}, nil
}

func (c compiler) key(a client.Action) (step, error) {
	chord, err := c.chord("keys", a.Keys)
	if err != nil {
		return step{}, err
	}
	repeat, err := c.times("repeat", a.Repeat)
	if err != nil {
		return step{}, err
	}
	modifiers, last := chord[:len(chord)-1], chord[len(chord)-1:]
	return step{hold: modifiers, inputs: slices.Repeat(append(press(last), letGo(last)...), repeat)}, nil
}

func (c compiler) keyDown(a client.Action) (step, error) {
	chord, err := c.chord("key", a.Key)
	return step{inputs: press(chord)}, err
}

func (c compiler) keyUp(a client.Action) (step, error) {
	chord, err := c.chord("key", a.Key)
	return step{inputs: letGo(chord)}, err
}

func (c compiler) wait(a client.Action) (step, error) {
	if a.MS < 0 {
		return step{}, invalid("A wait cannot be negative.")
	}
	return step{wait: time.Duration(a.MS) * time.Millisecond}, settings.WaitMS.Check(c.config, "The wait in milliseconds", a.MS)
}

func (c compiler) open(a client.Action) (step, error) {
	target := strings.TrimSpace(a.Target)
	if target == "" {
		return step{}, invalid("An open action needs a target.").WithHint("Give a URL, a file, or an app such as browser, files, editor or terminal.")
	}
	if strings.ContainsRune(target, 0) {
		return step{}, invalid("A target cannot hold a NUL character.")
	}
	return step{open: target}, settings.CommandBytes.Check(c.config, "The target", len(target))
}

// aim moves the pointer to the action's x and y, if it has them.
func (c compiler) aim(a client.Action) ([]wire.Input, error) {
	if a.X == nil && a.Y == nil {
		return nil, nil
	}
	if a.X == nil || a.Y == nil {
		return nil, invalid("x and y must be given together.")
	}
	point := image.Pt(*a.X, *a.Y)
	return []wire.Input{move(point)}, c.checkPoint(point)
}

func (c compiler) checkPoint(p image.Point) error {
	if p.In(c.screen) {
		return nil
	}
	return invalid("The point %v is outside the %d×%d screen.", p, c.screen.Dx(), c.screen.Dy()).
		WithHint("Coordinates are pixels of the full-size screenshot, from (0,0) to %v.", c.screen.Max.Sub(image.Pt(1, 1)))
}

func (c compiler) chord(field, text string) ([]keys.Keysym, error) {
	if text == "" {
		return nil, invalid("The field %q is missing.", field).WithHint("Name a key or a chord, such as Enter or ctrl+a.")
	}
	return c.checkChord(keys.Chord(text))
}

func (c compiler) checkChord(chord []keys.Keysym, err error) ([]keys.Keysym, error) {
	if err != nil {
		return nil, err
	}
	return chord, settings.ChordKeys.Check(c.config, "The number of keys held together", len(chord))
}

// times checks a number of repetitions, which is 1 if left out.
func (c compiler) times(field string, n int) (int, error) {
	if n < 0 {
		return 0, invalid("The %s cannot be negative.", field)
	}
	return max(n, 1), settings.ActionRepeat.Check(c.config, "The "+field, n)
}

func buttonNamed(name string) (wire.Button, error) {
	switch b := wire.Button(fold(name)); b {
	case "":
		return wire.Left, nil
	case wire.Left, wire.Middle, wire.Right, wire.Back, wire.Forward:
		return b, nil
	}
	return "", invalid("There is no button called %.40q.", name).WithHint("The buttons are left, middle, right, back and forward.")
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, format, args...)
}
