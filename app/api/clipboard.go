package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/history"
	"belljar/app/sandbox"
	"belljar/app/settings"
)

func (s *Server) registerClipboard() {
	need, tags := anyToken.orTicket(GrantClipboard), []string{"Desktop"}
	register(s, need, huma.Operation{
		OperationID: "get-clipboard", Method: http.MethodGet, Path: sandboxPath + "/clipboard", Tags: tags,
		Summary: "Read the guest's clipboard",
	}, s.getClipboard)
	register(s, need, huma.Operation{
		OperationID: "set-clipboard", Method: http.MethodPut, Path: sandboxPath + "/clipboard", Tags: tags,
		Summary: "Put text on the guest's clipboard",
	}, s.setClipboard)
}

func (s *Server) getClipboard(ctx context.Context, _ *sandboxRef) (*body[client.Clipboard], error) {
	return askGuest(ctx, func(ctx context.Context, use *sandbox.Use) (client.Clipboard, error) {
		config, witness := s.config(), s.witness(ctx)
		text, err := use.Machine.Guest().Clipboard(ctx, int64(settings.ClipboardBytes.In(config)))
		if fault.Is(err, fault.TooLarge) {
			err = settings.ClipboardBytes.Exceeded(config, "The size of the clipboard's text")
		}
		witness.Action(use.Machine.Screen(), history.Text(client.ActionClipboardRead, "Read the clipboard:", text), use.Explain(err))
		return client.Clipboard{Text: text}, err
	})
}

func (s *Server) setClipboard(ctx context.Context, in *sandboxChange[client.Clipboard]) (*struct{}, error) {
	if err := settings.ClipboardBytes.Check(s.config(), "The size of the text", len(in.Body.Text)); err != nil {
		return nil, err
	}
	witness := s.witness(ctx)
	return nil, withGuest(ctx, func(ctx context.Context, use *sandbox.Use) error {
		use.Pasting()
		err := use.Machine.Guest().SetClipboard(ctx, in.Body.Text)
		witness.Action(use.Machine.Screen(), history.Text(client.ActionClipboardWrite, "Set the clipboard to", in.Body.Text), use.Explain(err))
		return err
	})
}
