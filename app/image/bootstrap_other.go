//go:build !linux

package image

import (
	"context"
	"io"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/assets/recipes"
)

func bootstrap(context.Context, *recipes.Recipe, string, func(client.Progress), func(io.Reader) error) error {
	return fault.New(fault.Unsupported, "The desktop image can be built only on Linux.").
		WithHint("Build it there with `belljar image build`, and copy the image store to this computer.")
}
