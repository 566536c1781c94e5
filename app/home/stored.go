package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/moby/sys/atomicwriter"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNewer marks a file whose format is newer than this program knows.
var ErrNewer = errors.New("it was written by a newer version of Belljar")

// ReadText reads a file that a person may have saved, with or without a BOM.
func ReadText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(data), err
}

// WriteFile replaces a file in one step. Only the user can read the result.
func WriteFile(path string, data []byte) error {
	return Patiently(func() error { return atomicwriter.WriteFile(path, data, 0o600) })
}

// ReadJSON decodes a stored file whose "version" is at most newest.
func ReadJSON(path string, newest int, v any) error {
	text, err := ReadText(path)
	if err != nil {
		return err
	}
	// The version is read first, as a newer format may not fit v at all.
	var head struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal([]byte(text), &head); {
	case err != nil:
		return fmt.Errorf("it is damaged: %w", err)
	case head.Version < 1:
		return errors.New("it is damaged: it has no version")
	case head.Version > newest:
		return fmt.Errorf("%w (format %d; this one reads up to %d)", ErrNewer, head.Version, newest)
	}
	if err := json.NewDecoder(strings.NewReader(text)).Decode(v); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}

// WriteJSON stores v as WriteFile does.
func WriteJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(path, append(data, '\n'))
}
