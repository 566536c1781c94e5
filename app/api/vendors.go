package api

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"net/http"
	"net/url"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/sandbox"
	"belljar/app/vendors"
)

func (s *Server) registerVendors() {
	tags := []string{"Vendors"}
	for _, v := range []struct {
		vendor client.Vendor
		call   string
	}{
		{client.VendorAnthropic, "Anthropic's tool_use block"}, {client.VendorOpenAI, "OpenAI's computer_call item"}, {client.VendorGemini, "Gemini's function call"},
	} {
		path := sandboxPath + "/" + string(v.vendor)
		register(s, anyToken, huma.Operation{
			OperationID: string(v.vendor) + "-call", Method: http.MethodPost, Path: path, Tags: tags, SkipValidateBody: true,
			Summary:     "Run " + v.call,
			Description: "Takes one call as the vendor sent it, or an array, and answers as the vendor wants it back. A safety check waits for the owner.",
		}, func(ctx context.Context, in *toolCallInput) (*toolCallOutput, error) {
			return s.toolCall(ctx, v.vendor, in)
		})
		register(s, anyToken, huma.Operation{
			OperationID: string(v.vendor) + "-screen", Method: http.MethodGet, Path: path, Tags: tags,
			Summary: "Get the size of the screenshots that answer " + v.call,
		}, func(ctx context.Context, in *VendorQuery) (*body[client.Screen], error) {
			return vendorScreen(ctx, v.vendor, in)
		})
	}
}

// VendorQuery is client.VendorOptions as parameters. huma reads only exported structs.
type VendorQuery struct {
	Ref            string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Width          int    `query:"width" doc:"With height, the size of the model's screenshots. The default is the largest that all the vendor's models take."`
	Height         int    `query:"height"`
	HighResolution bool   `query:"high_resolution" doc:"Allow the larger images of Claude Opus 4.7 and later."`
	Screenshot     string `query:"screenshot" enum:"true,false" doc:"Whether Anthropic's actions are answered with the screen. By default the toolset's are not."`
	MaxCharacters  int    `query:"max_characters" minimum:"0" doc:"How much of a file Anthropic's text editor shows."`
	CurrentURL     bool   `query:"current_url" doc:"Add current_url to OpenAI's output."`
}

func (q *VendorQuery) options() client.VendorOptions {
	options := client.VendorOptions{Width: q.Width, Height: q.Height, HighResolution: q.HighResolution, MaxCharacters: q.MaxCharacters, CurrentURL: q.CurrentURL}
	if wanted, err := strconv.ParseBool(q.Screenshot); err == nil {
		options.Screenshot = &wanted
	}
	return options
}

type toolCallInput struct {
	VendorQuery
	Body json.RawMessage
}

type toolCallOutput struct {
	Failure string `header:"Belljar-Failure" doc:"Why the first call that failed did so, percent-encoded."`
	Body    any
}

func (s *Server) toolCall(ctx context.Context, vendor client.Vendor, in *toolCallInput) (*toolCallOutput, error) {
	var out toolCallOutput
	return &out, s.withComputer(ctx, func(ctx context.Context, c computer) error {
		turn := vendors.Turn{Computer: c, Memory: s.toolMemory(sandboxOf(ctx)), Config: s.config(), Options: in.options(), Caller: callerOf(ctx).ID}
		reply, failure, err := turn.Run(ctx, vendor, in.Body)
		if err != nil || failure != "" {
			c.use.Input.ReleaseIfIdle(ctx) // The call that failed may have been meant to let a key go.
		}
		out = toolCallOutput{url.PathEscape(fmt.Sprintf("%.500s", failure)), reply}
		return err
	})
}

// toolMemory lasts as long as its sandbox.
func (s *Server) toolMemory(box *sandbox.Sandbox) *vendors.Memory {
	memory, known := s.toolMemories.LoadOrStore(box, new(vendors.Memory))
	if !known {
		context.AfterFunc(box.Context(), func() { s.toolMemories.Delete(box) })
	}
	return memory.(*vendors.Memory)
}

func vendorScreen(ctx context.Context, vendor client.Vendor, in *VendorQuery) (*body[client.Screen], error) {
	screen := sandboxOf(ctx).View().Screen
	// A guest that runs knows best: not every one takes the size that it is given.
	if use, err := sandboxOf(ctx).Use(ctx); err == nil {
		screen.Width, screen.Height = use.Machine.Screen().Size()
		use.Close()
	}
	size, err := vendors.Size(vendor, image.Pt(screen.Width, screen.Height), in.options())
	return &body[client.Screen]{client.Screen{Width: size.X, Height: size.Y}}, err
}
