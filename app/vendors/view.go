package vendors

import (
	"context"
	"encoding/base64"
	"image"
	"math"
	"regexp"
	"time"

	"belljar/app/actions"
	"belljar/app/client"
	"belljar/app/screen"
	"belljar/guest/wire"
)

// imageLimit is the largest picture that a model takes as it is: so many pixels on
// its long edge, and so many square tiles.
type imageLimit struct{ edge, tile, tiles int }

var (
	claudeLimit = imageLimit{1568, 28, 1568}
	// These models take 2576 pixels, but 2000 once a conversation has over 20 pictures.
	claudeHighLimit = imageLimit{2000, 28, 4784}
	openAILimit     = imageLimit{wire.MaxScreenSide, 32, 30_000}
	noLimit         = imageLimit{wire.MaxScreenSide, wire.MaxScreenSide, 1}
)

// claudeImageBytes comes to 5 MB in base64, which every cloud that serves Claude takes.
const claudeImageBytes = 5_000_000 / 4 * 3

func (l imageLimit) allows(size image.Point) bool {
	across := func(n int) int { return (n + l.tile - 1) / l.tile }
	return max(size.X, size.Y) <= l.edge && across(size.X)*across(size.Y) <= l.tiles
}

// shrink returns the largest size of the same shape that the limit allows.
func (l imageLimit) shrink(size image.Point) image.Point {
	for edge := min(max(size.X, size.Y), l.edge); ; edge-- {
		if smaller := fit(size, image.Pt(edge, edge)); l.allows(smaller) {
			return smaller
		}
	}
}

// fit scales a size, up or down, until it touches the bounds.
func fit(size, bounds image.Point) image.Point {
	scale := min(float64(bounds.X)/float64(size.X), float64(bounds.Y)/float64(size.Y))
	side := func(n int) int { return max(int(math.Round(float64(n)*scale)), 1) }
	return image.Pt(side(size.X), side(size.Y))
}

// view is the screen as a model has it.
type view struct {
	// sent is the size of its screenshots, and space that of its coordinates.
	screen, sent, space image.Point
}

// geminiGrid is the space of Gemini's coordinates, whatever it is shown.
var geminiGrid = image.Pt(1000, 1000)

// Size is that of the screenshots which a vendor's route sends.
func Size(vendor client.Vendor, screen image.Point, o client.VendorOptions) (image.Point, error) {
	limit := noLimit
	switch {
	case vendor == client.VendorAnthropic && o.HighResolution:
		limit = claudeHighLimit
	case vendor == client.VendorAnthropic:
		limit = claudeLimit
	case vendor == client.VendorOpenAI:
		limit = openAILimit
	}
	given := image.Pt(o.Width, o.Height)
	switch {
	case given == image.Point{}:
		return limit.shrink(screen), nil
	case min(given.X, given.Y) < 1 || max(given.X, given.Y) > wire.MaxScreenSide:
		return given, invalid("Give both width and height, from 1 to %d, or neither.", wire.MaxScreenSide)
	case !limit.allows(given):
		most := limit.shrink(given)
		return given, invalid("The model would not see a screenshot of %d×%d as it is, and its clicks would miss.", given.X, given.Y).
			WithHint("Use %d×%d or less. Claude Opus 4.7 and later take more, with high_resolution=true.", most.X, most.Y)
	}
	return given, nil
}

func newView(vendor client.Vendor, screen image.Point, o client.VendorOptions) (view, error) {
	sent, err := Size(vendor, screen, o)
	if vendor == client.VendorGemini {
		return view{screen, sent, geminiGrid}, err
	}
	return view{screen, sent, sent}, err
}

// toScreen takes a point on the far edge, where models often aim, for the last pixel.
func (v view) toScreen(x, y float64) (image.Point, error) {
	if x < 0 || y < 0 || x > float64(v.space.X) || y > float64(v.space.Y) {
		return image.Point{}, invalid("The point (%g, %g) is outside the screen, which runs from (0, 0) to (%d, %d).", x, y, v.space.X-1, v.space.Y-1)
	}
	p := v.scale(x, y)
	return image.Pt(min(p.X, v.screen.X-1), min(p.Y, v.screen.Y-1)), nil
}

func (v view) scale(x, y float64) image.Point {
	return image.Pt(whole(x*float64(v.screen.X)/float64(v.space.X)), whole(y*float64(v.screen.Y)/float64(v.space.Y)))
}

// toModel gives back the point that toScreen was given, where the screen has the pixels for it.
func (v view) toModel(p image.Point) image.Point {
	side := func(n, space, screen int) int { return min((n*space+screen-1)/screen, space-1) }
	return image.Pt(side(p.X, v.space.X, v.screen.X), side(p.Y, v.space.Y, v.screen.Y))
}

// whole drops the fraction of a number, and keeps it far from overflowing.
func whole(n float64) int { return int(max(min(n, math.MaxInt32), -math.MaxInt32)) }

// batchIndex starts the refusal of a batch, whose actions are not the model's own.
var batchIndex = regexp.MustCompile(`^actions\[\d+\]: `)

// act runs a batch. If look is set, it is followed by a screenshot, whatever became of it.
func (t *Turn) act(ctx context.Context, batch []client.Action, look *screen.Options) (*client.Screenshot, error) {
	answer, err := t.Computer.Act(ctx, batch, look)
	if err == nil {
		err = actions.Failure(answer.Results)
	} else if look != nil && len(batch) > 0 {
		answer, _ = t.Computer.Act(ctx, nil, look) // The first failure is the one to tell.
	}
	return answer.Screenshot, err
}

// settled is the screen as S/actions shows it after a batch, at the model's size.
func (v view) settled() *screen.Options {
	return &screen.Options{Size: v.sent, Settle: 100 * time.Millisecond, Timeout: 2 * time.Second}
}

// actAndLook is for the vendors whose every reply has a screenshot. refusal is why
// the call came to no actions. It returns the PNG in base64, and any failure in words.
func (t *Turn) actAndLook(ctx context.Context, actions []client.Action, refusal error) (png, failure string) {
	if refusal != nil {
		actions = nil
	}
	shot, err := t.act(ctx, actions, t.view.settled())
	if shot == nil {
		t.blind = err
		return "", ""
	}
	if refusal != nil {
		err = refusal
	}
	if err != nil {
		failure = t.failed(err)
	}
	return base64.StdEncoding.EncodeToString(shot.Data), failure
}
