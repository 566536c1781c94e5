package layers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
)

const fileVersion = 1

// file is a recipe file.
type file struct {
	Version int             `json:"version"`
	Name    string          `json:"name"`
	Image   string          `json:"image"`
	Layers  []client.Layer  `json:"layers"`
	Network *client.Network `json:"network"`
}

// IsFile reports whether a word names a recipe file rather than an image.
func IsFile(word string) bool {
	ending := strings.ToLower(filepath.Ext(strings.TrimSpace(word)))
	return ending == ".toml" || ending == ".json"
}

// ReadFile reads a recipe. Its name is by default the file's, and it copies from the file's folder.
func ReadFile(path string, config *settings.Config) (client.BuildRequest, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return client.BuildRequest{}, err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > int64(settings.RequestBytes.In(config)) {
		return client.BuildRequest{}, settings.RequestBytes.Exceeded(config, "The size of the recipe")
	}
	text, err := home.ReadText(path)
	if err != nil {
		return client.BuildRequest{}, fault.New(fault.Invalid, "The recipe cannot be read: %v.", err)
	}
	req, err := parse(filepath.Base(path), text)
	for _, layer := range req.Layers {
		if layer.Copy != nil {
			layer.Copy.From = Locate(filepath.Dir(path), layer.Copy.From)
		}
	}
	return req, err
}

// Locate makes absolute what a person has given as a copy's from.
func Locate(dir, from string) string {
	from = filepath.FromSlash(strings.TrimSpace(from))
	if user, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(from)+"/", "~/") {
		return filepath.Clean(user + from[1:])
	}
	if from == "" || filepath.IsAbs(from) {
		return from
	}
	return filepath.Join(dir, from)
}

func parse(name, text string) (client.BuildRequest, error) {
	f, err := decode(strings.EqualFold(filepath.Ext(name), ".json"), []byte(text))
	switch {
	case f.Version > fileVersion:
		return client.BuildRequest{}, fault.New(fault.Unsupported, "The recipe %s is for a newer Belljar.", name).WithHint("Update Belljar.")
	case err == nil && len(f.Layers) == 0:
		err = errors.New("it has no layers")
	}
	if err != nil {
		return client.BuildRequest{}, fault.New(fault.Invalid, "The recipe %s is not valid: %s.", name, strings.TrimPrefix(err.Error(), "json: ")).
			WithHint("It has name, image, network and layers, each of which is one of %s.", kindNames)
	}
	return client.BuildRequest{
		Name: cmp.Or(f.Name, strings.TrimSuffix(name, filepath.Ext(name))), Image: f.Image, Layers: f.Layers, Network: f.Network,
	}, nil
}

// decode reads TOML by way of JSON, so that both have the API's names.
func decode(isJSON bool, data []byte) (f file, err error) {
	if isJSON {
		data, err = hujson.Standardize(data)
	} else {
		var plain map[string]any
		if err = toml.Unmarshal(data, &plain); err == nil {
			data, err = json.Marshal(plain)
		}
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return f, fmt.Errorf("line %d: %w", line, err)
	} else if err != nil {
		return f, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&f)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s has %s where it needs %s", cmp.Or(wrong.Field, "it"), shapes[strings.Fields(wrong.Value)[0]], shapes[wrong.Type.Kind().String()])
	}
	return f, err
}

// shapes are JSON's and Go's kinds of value, as a recipe's author would call them.
var shapes = map[string]string{
	"string": "text in quotes", "bool": "true or false", "number": "a number", "int": "a whole number",
	"array": "a list", "slice": "a list", "object": "a table", "map": "a table", "struct": "a table",
}
