package cli

import (
	"context"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

// readInput reads what must fit in one request, and no more than could.
func readInput(ctx context.Context, c *client.Client, r io.Reader) ([]byte, error) {
	limit, err := requestLimit(ctx, c)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(interruptible(ctx, r), limit+1))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if int64(len(data)) > limit {
		return nil, fault.New(fault.TooLarge, "The input is over the limit %s (%d bytes).", settings.RequestBytes.Key, limit).
			WithHint("`belljar cp` copies files of any size.")
	}
	return data, err
}

func requestLimit(ctx context.Context, c *client.Client) (int64, error) {
	list, err := c.Limits(ctx)
	if err != nil {
		return 0, err
	}
	for _, limit := range list.Limits {
		if limit.Name == settings.RequestBytes.Key {
			return limit.Value, nil
		}
	}
	return int64(settings.RequestBytes.In(&settings.Config{})), nil
}

// interruptible lets Ctrl-C end a wait for input that may never come.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}

// readText reads text that a person may have saved with a BOM.
func readText(ctx context.Context, c *client.Client, r io.Reader) (string, error) {
	data, err := readInput(ctx, c, transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", err
	}
	return string(data), checkText(data)
}

// textArgument is the argument itself, or for "-" standard input.
func (a *app) textArgument(ctx context.Context, c *client.Client, arg string) (string, error) {
	if arg == "-" {
		return readText(ctx, c, a.stdin)
	}
	return arg, checkText([]byte(arg))
}

// checkText refuses what JSON would change on the way.
func checkText(data []byte) error {
	if !utf8.Valid(data) {
		return fault.New(fault.Invalid, "The input is not UTF-8 text.").WithHint("Save it as UTF-8, or send it with `belljar cp`.")
	}
	return nil
}
