package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const bytesType = "application/octet-stream"

func (s *Server) registerFiles() {
	need, tags := anyToken.orTicket(GrantFiles), []string{"Files"}
	register(s, need, huma.Operation{
		OperationID: "get-file", Method: http.MethodGet, Path: sandboxPath + "/files", Tags: tags,
		Summary: "Read a file",
		Responses: map[string]*huma.Response{
			"200": {Description: "The file", Content: rawContent(bytesType)},
			"206": {Description: "The range that was asked for", Content: rawContent(bytesType)},
		},
	}, s.getFile)
	s.handle(need, huma.Operation{
		OperationID: "put-file", Method: http.MethodPut, Path: sandboxPath + "/files", Tags: tags,
		Summary:     "Write a file",
		Description: "Makes the parent folders, and replaces the file whole or not at all.",
		Parameters:  []*huma.Param{{Name: "path", In: "query", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}},
		RequestBody: &huma.RequestBody{Content: rawContent(bytesType)},
		Responses:   map[string]*huma.Response{"204": {Description: "It is on disk"}},
	}, s.putFile)
	register(s, need, huma.Operation{
		OperationID: "delete-file", Method: http.MethodDelete, Path: sandboxPath + "/files", Tags: tags,
		Summary: "Delete a file or folder",
	}, s.deleteFile)
	register(s, need, huma.Operation{
		OperationID: "list-dir", Method: http.MethodGet, Path: sandboxPath + "/dir", Tags: tags,
		Summary: "List a folder",
	}, s.listDir)
}

func checkGuestPath(path string, config *settings.Config) error {
	switch {
	case path == "":
		return invalidf("The path is missing.").WithHint("Add ?path=~/name, with the name percent-encoded.")
	case strings.ContainsRune(path, 0):
		return invalidf("A path cannot hold a NUL character.")
	case !utf8.ValidString(path):
		return invalidf("The path is not UTF-8.").WithHint("Percent-encode its UTF-8 bytes.")
	}
	return settings.PathBytes.Check(config, "The size of the path", len(path))
}

func maxFileBytes(config *settings.Config) int64 { return int64(settings.FileMB.In(config)) << 20 }

func fileTooLarge(config *settings.Config) error {
	return settings.FileMB.Exceeded(config, "The file's size in MiB")
}

func (s *Server) putFile(w http.ResponseWriter, r *http.Request) error {
	config := s.config()
	path, err := uploadPath(r, config)
	if err != nil {
		return err
	}
	if r.ContentLength > maxFileBytes(config) {
		return fileTooLarge(config)
	}
	err = transfer(w, r, func(_ http.ResponseWriter, r *http.Request, use *sandbox.Use) error {
		witness, content := s.witness(r.Context()), &counted{Reader: http.MaxBytesReader(nil, r.Body, maxFileBytes(config))}
		err := use.Machine.Guest().WriteFile(r.Context(), path, content)
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			err = fileTooLarge(config)
		}
		witness.File("Wrote", "write", path, content.n, use.Explain(err))
		alertIfProtected(r.Context(), use, "write", path)
		return err
	})
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// uploadPath refuses what would otherwise write the wrong file, or a part of
// one in place of the whole.
func uploadPath(r *http.Request, config *settings.Config, also ...string) (string, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	path := query.Get("path")
	for _, name := range append(also, "path") {
		query.Del(name)
	}
	if err != nil || len(query) > 0 {
		return "", invalidf("The query must hold path and nothing else.").WithHint(`Percent-encode the path: "&", ";", "%%", "+" and "#" above all.`)
	}
	if r.Header.Get("Content-Range") != "" {
		return "", invalidf("A file is written whole, so Content-Range cannot be used.")
	}
	return path, checkGuestPath(path, config)
}

type deleteFileInput struct {
	Ref       string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Path      string `query:"path" required:"true"`
	Recursive bool   `query:"recursive" doc:"Delete a folder with all that is in it."`
}

func (s *Server) deleteFile(ctx context.Context, in *deleteFileInput) (*struct{}, error) {
	if err := checkGuestPath(in.Path, s.config()); err != nil {
		return nil, err
	}
	return nil, withGuest(ctx, func(ctx context.Context, use *sandbox.Use) error {
		witness := s.witness(ctx)
		err := use.Machine.Guest().Remove(ctx, wire.Remove{Path: in.Path, Recursive: in.Recursive})
		witness.File("Deleted", "delete", in.Path, 0, use.Explain(err))
		alertIfProtected(ctx, use, "delete", in.Path)
		return err
	})
}

type listDirInput struct {
	Ref  string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Path string `query:"path" doc:"The desktop user's home if left out."`
}

func (s *Server) listDir(ctx context.Context, in *listDirInput) (*body[client.Dir], error) {
	config, path := s.config(), cmp.Or(in.Path, "~")
	if err := checkGuestPath(path, config); err != nil {
		return nil, err
	}
	return askGuest(ctx, func(ctx context.Context, use *sandbox.Use) (client.Dir, error) {
		listing, err := use.Machine.Guest().List(ctx, wire.List{Path: path, Max: settings.DirEntries.In(config)})
		dir := client.Dir{Path: listing.Path, Truncated: listing.Truncated, Entries: make([]client.DirEntry, len(listing.Entries))}
		for i, info := range listing.Entries {
			dir.Entries[i] = client.DirEntry{
				Name: info.Name, Type: info.Type, Size: info.Size,
				Mode: fmt.Sprintf("%04o", info.Mode&0o7777), ModifiedAt: time.Unix(0, info.UnixNano).UTC(),
			}
		}
		return dir, err
	})
}
