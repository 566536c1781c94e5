package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/layers"
	"belljar/app/settings"
)

// buildRecipe has the daemon build a recipe file, or a built-in image that has layers.
func (a *app) buildRecipe(cmd *cobra.Command, word, name string, force bool) error {
	req := client.BuildRequest{Name: word}
	if layers.IsFile(word) {
		h, err := home.Default()
		if err != nil {
			return err
		}
		config, err := settings.Load(h.Config())
		if err == nil {
			req, err = layers.ReadFile(word, config)
		}
		if err != nil {
			return err
		}
		req.Name = cmp.Or(name, req.Name)
	}
	req.Force = force
	return withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
		if err := a.pullPrivate(ctx, c, req.Image); err != nil {
			return err
		}
		m := meter{app: a}
		img, err := c.BuildImage(ctx, req, func(p client.Progress) {
			if p.Log == "" {
				m.report(p)
			} else if !a.json {
				m.clear()
				_, _ = fmt.Fprint(a.stderr, indented(p.Log))
			}
		})
		if m.clear(); err != nil {
			return err
		}
		name, built, outcome := strings.ToLower(strings.TrimSpace(req.Name)), m.step.Load() != nil, "is up to date"
		if built {
			outcome = "is built"
		}
		return a.result(map[string]any{"name": name, "digest": img.Digest, "built": built},
			"The image %s %s (%s). Start it with `belljar up --image %[1]s`.", name, outcome, shortDigest(img.Digest))
	})(cmd, nil)
}

// indented shows a guest's lines so that none can pass for Belljar's own.
func indented(text string) string {
	var shown strings.Builder
	for line := range strings.Lines(plainLines(text)) {
		shown.WriteString("  | " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return shown.String()
}

// layerFlag collects layers in the order in which they are given.
func layerFlag(into *[]client.Layer) pflag.Value {
	return parsed{"KIND=VALUE", func(s string) error {
		layer, err := parseLayer(s)
		*into = append(*into, layer)
		return err
	}}
}

func parseLayer(s string) (layer client.Layer, err error) {
	kind, value, _ := strings.Cut(s, "=")
	if strings.TrimSpace(value) == "" {
		return layer, errors.New("write it as KIND=VALUE, such as apt=jq")
	}
	switch strings.ToLower(strings.TrimSpace(kind)) {
	case "apt":
		layer.Apt = strings.Fields(value)
	case "pip":
		layer.Pip = strings.Fields(value)
	case "uv":
		layer.UV = strings.Fields(value)
	case "run":
		layer.Run = value
	case "env":
		err = pairsFlag(&layer.Env).Set(value)
	case "copy":
		at := strings.LastIndexByte(value, ':')
		if at < 0 {
			return layer, errors.New("write it as copy=FROM:TO")
		}
		var here string
		here, err = os.Getwd()
		layer.Copy = &client.LayerCopy{From: layers.Locate(here, value[:at]), To: value[at+1:]}
	default:
		err = errors.New("start it with apt=, pip=, uv=, run=, copy= or env=")
	}
	return layer, err
}
