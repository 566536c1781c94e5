package settings

import (
	"errors"
	"strings"
	"unicode"

	"belljar/app/client"
)

// ImageFor has, by each built-in name, the image that it stands for.
var ImageFor = map[string]Option[string]{
	"linux":   define("image.linux", "linux", "The image that `linux` stands for. `BELLJAR_IMAGE_LINUX` overrides it.", text),
	"windows": define("image.windows", "windows", "The same for `windows`, and `BELLJAR_IMAGE_WINDOWS`.", text),
	"macos":   define("image.macos", "macos", "The same for `macos`, and `BELLJAR_IMAGE_MACOS`.", text),
}

// ImagesOffered is a list, which Words splits.
var ImagesOffered = define("image.offered", noWords, "[Images](images.md#agents) that agents may use unasked, with commas between them.", wordList)

const noWords = "none"

// Words are the items of a setting that is a list.
func Words(list string) []string {
	if strings.EqualFold(list, noWords) {
		return nil
	}
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func wordList(raw string) (string, error) {
	words := Words(raw)
	for _, word := range words {
		if _, err := text(word); err != nil {
			return "", errors.New("names in plain ASCII with commas between them, or " + noWords)
		}
		if strings.Contains(strings.TrimSuffix(strings.TrimSuffix(word, ":*"), "/*"), "*") {
			return "", errors.New("names with a star only at the end, as in redis:* or registry.example/team/*")
		}
	}
	if len(words) == 0 {
		return noWords, nil
	}
	return strings.Join(words, ", "), nil
}

// OverrideImage is Overrides for the variables that replace a built-in image.
func (c *Config) OverrideImage(req client.CreateRequest) client.CreateRequest {
	other, builtIn := ImageFor[strings.ToLower(strings.TrimSpace(c.Defaults(req).Image))]
	if builtIn && c.environment[other.Setting] != nil && req.From == "" && req.Pool == "" {
		req.Image = other.In(c)
	}
	return req
}
