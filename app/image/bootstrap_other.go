//go:build !linux

package image

import (
	"context"
	"errors"
	"io"

	"belljar/app/client"
	"belljar/assets/recipes"
)

func hasMmdebstrap() bool { return false }

func bootstrap(context.Context, *recipes.Recipe, string, func(client.Progress), func(io.Reader) error) error {
	return errors.ErrUnsupported
}
