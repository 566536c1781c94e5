package mcpserver

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // For image.DecodeConfig.
	_ "image/png"
	"io"
	"strings"
	"unicode/utf8"

	"belljar/app/client"
	"belljar/app/settings"
)

var encodings = map[string][]any{"encoding": {client.EncodingText, client.EncodingBase64}}

type readInput struct {
	Path     string `json:"path" jsonschema:"~ is the home folder, where a relative path starts too."`
	Offset   int64  `json:"offset,omitempty" jsonschema:"The byte to start at."`
	Encoding string `json:"encoding,omitempty" jsonschema:"text if left out."`
	target
}

var readFileTool = tool[readInput]{
	name: "read_file", title: "Read a file in the sandbox", readOnly: true,
	description: "Reads a text file in the sandbox, a part at a time if it is long. It also shows a PNG or JPEG, and lists a folder. " +
		"Downloads are in ~/Downloads, and the user's folders in ~/Shared.",
	choices: encodings,
	serve:   inSandbox(readFile),
}

// longestImageSide is the most that every vendor takes.
const longestImageSide = 2000

func readFile(ctx context.Context, c *call, in readInput) (*reply, error) {
	if in.Offset < 0 {
		return nil, errors.New("The offset cannot be negative.")
	}
	mostText, mostImage := settings.MCPTextBytes.In(c.config), settings.MCPImageBytes.In(c.config)
	file, err := c.ReadFileRange(ctx, c.sandbox.ID, in.Path, in.Offset, int64(max(mostText, mostImage))+1)
	if err != nil {
		if dir, dirErr := c.ReadDir(ctx, c.sandbox.ID, in.Path); dirErr == nil {
			return c.listing(dir), nil
		}
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	switch {
	case err != nil:
		return nil, err
	case len(data) == 0:
		return says("The file is empty."), nil
	case in.Encoding == client.EncodingBase64:
		part := data[:min(len(data), max(mostText/4, 1)*3)]
		return new(reply).say(base64.StdEncoding.EncodeToString(part)).say(rest(in.Offset, part, data)), nil
	}
	if size, format, err := image.DecodeConfig(bytes.NewReader(data)); err == nil && (format == "png" || format == "jpeg") {
		if len(data) > mostImage || max(size.Width, size.Height) > longestImageSide {
			return nil, errors.New("The picture is too large to show here. Use act to open it on the desktop.")
		}
		// A vendor refuses the whole conversation for one picture that is damaged.
		if _, _, err := image.Decode(bytes.NewReader(data)); err == nil {
			return new(reply).show(data, format), nil
		}
	}
	end := min(len(data), mostText)
	for least := max(end-utf8.UTFMax, 1); end > least && end < len(data) && !utf8.RuneStart(data[end]); {
		end--
	}
	if bytes.IndexByte(data[:end], 0) >= 0 {
		return nil, errors.New("The file is not text. Read it with encoding base64, or look at it with exec.")
	}
	return new(reply).say(strings.ToValidUTF8(string(data[:end]), "\uFFFD")).say(rest(in.Offset, data[:end], data)), nil
}

func rest(offset int64, part, all []byte) string {
	if len(part) == len(all) {
		return ""
	}
	return fmt.Sprintf("The file goes on. Read the next part with offset %d.", offset+int64(len(part)))
}

func (c *call) listing(dir *client.Dir) *reply {
	var all strings.Builder
	for _, entry := range dir.Entries {
		fmt.Fprintf(&all, "%s %d %q\n", entry.Type, entry.Size, entry.Name)
	}
	lines, cut := c.firstLines(all.String())
	r := says("This is a folder. Each line has an entry's type, bytes and name.").say(lines)
	if cut || dir.Truncated {
		r.say("It has more entries than are listed.")
	}
	return r
}

type writeInput struct {
	Path     string `json:"path" jsonschema:"~ is the home folder, where a relative path starts too."`
	Content  string `json:"content"`
	Encoding string `json:"encoding,omitempty" jsonschema:"text if left out."`
	target
}

var writeFileTool = tool[writeInput]{
	name: "write_file", title: "Write a file in the sandbox",
	description: "Makes or replaces a file in the sandbox, with its folders. It is not on the user's computer until you use deliver_files.",
	choices:     encodings,
	serve: inSandbox(func(ctx context.Context, c *call, in writeInput) (_ *reply, err error) {
		data := []byte(in.Content)
		if in.Encoding == client.EncodingBase64 {
			if data, err = base64.StdEncoding.DecodeString(in.Content); err != nil {
				return nil, fmt.Errorf("The content is not base64: %w.", err)
			}
		}
		return says("Wrote %d bytes.", len(data)), c.WriteFile(ctx, c.sandbox.ID, in.Path, bytes.NewReader(data))
	}),
}
