package api

import (
	"context"
	"image"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/sandbox"
	"belljar/app/screen"
	"belljar/app/settings"
)

const defaultSettleTimeout = 2 * time.Second

func (s *Server) registerScreen() {
	tags := []string{"Desktop"}
	register(s, anyToken, huma.Operation{
		OperationID: "screenshot", Method: http.MethodGet, Path: sandboxPath + "/screenshot", Tags: tags,
		Summary:   "Take a screenshot",
		Responses: map[string]*huma.Response{"200": {Description: "The picture", Content: rawContent("image/png", "image/jpeg")}},
	}, s.screenshot)
	register(s, anyToken, huma.Operation{
		OperationID: "cursor", Method: http.MethodGet, Path: sandboxPath + "/cursor", Tags: tags,
		Summary: "Find the pointer",
	}, findPointer)
}

type screenshotInput struct {
	Ref       string      `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Format    string      `query:"format" doc:"png (the default) or jpeg."`
	Quality   int         `query:"quality" doc:"1 to 100, for jpeg."`
	Region    string      `query:"region" doc:"x,y,w,h in pixels of the full-size screenshot."`
	Scale     float64     `query:"scale" doc:"0.5 halves each side."`
	Cursor    bool        `query:"cursor" doc:"Draw the pointer."`
	SettleMS  int         `query:"settle_ms" doc:"Wait until the screen has been quiet this long."`
	TimeoutMS optionalInt `query:"timeout_ms" doc:"The longest wait for quiet; 2000 if left out."`
}

// optionalInt is a parameter for which 0 differs from leaving it out.
type optionalInt struct {
	parsed int
	value  *int
}

func (o *optionalInt) Receiver() reflect.Value { return reflect.ValueOf(&o.parsed).Elem() }

func (o *optionalInt) OnParamSet(isSet bool, _ any) {
	if isSet {
		o.value = &o.parsed
	}
}

func (*optionalInt) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Type: huma.TypeInteger} }

type screenshotOutput struct {
	ContentType   string `header:"Content-Type"`
	ContentLength int    `header:"Content-Length"`
	Settled       bool   `header:"Belljar-Settled" doc:"False if the screen still changed at the time-out."`
	Width         int    `header:"Belljar-Width"`
	Height        int    `header:"Belljar-Height"`
	Body          []byte
}

func (s *Server) screenshot(ctx context.Context, in *screenshotInput) (*screenshotOutput, error) {
	wanted := client.ScreenshotOptions{
		Format: in.Format, Quality: in.Quality, Region: in.Region, Scale: in.Scale,
		Cursor: in.Cursor, SettleMS: &in.SettleMS, TimeoutMS: in.TimeoutMS.value,
	}
	var shot screen.Shot
	err := withGuest(ctx, func(ctx context.Context, use *sandbox.Use) error {
		options, err := screenOptions(wanted, 0, use.Machine.Screen(), s.config())
		if err == nil {
			shot, err = use.Machine.Screen().Screenshot(ctx, options)
		}
		return err
	})
	return &screenshotOutput{
		ContentType: "image/" + shot.Format, ContentLength: len(shot.Data),
		Settled: shot.Settled, Width: shot.Width, Height: shot.Height, Body: shot.Data,
	}, err
}

// screenOptions checks what a client asked for, and fills in the defaults.
func screenOptions(o client.ScreenshotOptions, settle time.Duration, mirror *screen.Mirror, config *settings.Config) (screen.Options, error) {
	options := screen.Options{Format: o.Format, Quality: o.Quality, Scale: o.Scale, Cursor: o.Cursor}
	var err error
	if options.Region, err = parseRegion(o.Region); err != nil {
		return options, err
	}
	if options.Settle, err = waitLength("settle_ms", o.SettleMS, settle, config); err != nil {
		return options, err
	}
	if options.Timeout, err = waitLength("timeout_ms", o.TimeoutMS, defaultSettleTimeout, config); err != nil {
		return options, err
	}
	return options, mirror.Check(options)
}

func waitLength(field string, ms *int, otherwise time.Duration, config *settings.Config) (time.Duration, error) {
	if ms == nil {
		return otherwise, nil
	}
	if *ms < 0 {
		return 0, invalidf("%s cannot be negative.", field)
	}
	return time.Duration(*ms) * time.Millisecond, settings.WaitMS.Check(config, field, *ms)
}

// parseRegion reads "x,y,w,h". No text is the zero rectangle: the whole screen.
func parseRegion(text string) (image.Rectangle, error) {
	if strings.TrimSpace(text) == "" {
		return image.Rectangle{}, nil
	}
	parts := strings.Split(text, ",")
	var n []int
	for _, part := range parts {
		if number, err := strconv.ParseUint(strings.TrimSpace(part), 10, 30); err == nil {
			n = append(n, int(number))
		}
	}
	if len(parts) != 4 || len(n) != 4 || n[2] == 0 || n[3] == 0 {
		return image.Rectangle{}, invalidf("The region %.60q is not valid.", text).
			WithHint("Give x,y,width,height in whole pixels, with a width and height above 0.")
	}
	return image.Rect(n[0], n[1], n[0]+n[2], n[1]+n[3]), nil
}

func findPointer(ctx context.Context, _ *sandboxRef) (*body[client.Point], error) {
	return askGuest(ctx, func(ctx context.Context, use *sandbox.Use) (client.Point, error) {
		at, err := use.Machine.Screen().Pointer(ctx)
		return client.Point(at), err
	})
}
