package mcpserver

import (
	"context"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Serve serves one client on its input and output, until the input or ctx ends.
func Serve(ctx context.Context, options Options, input io.Reader, output io.Writer) error {
	s := newSession(ctx, options)
	defer s.close()
	err := s.newServer(mcp.ServerOptions{}).Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(input), Writer: keptOpen{output}})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }
