package api

import (
	"encoding/hex"
	"errors"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/sandbox"
	"belljar/guest/wire"
)

func (s *Server) registerOverlay() {
	s.handle(ownerOnly, huma.Operation{
		OperationID: "overlay-file", Method: http.MethodPut, Path: sandboxPath + "/overlay", Tags: []string{"Files"},
		Summary:     "Replace any file, and report both hashes",
		Description: "Acts as root in a Linux guest. The file is replaced whole or not at all, and keeps its owner and mode.",
		Parameters: []*huma.Param{
			{Name: "path", In: "query", Required: true, Schema: &huma.Schema{Type: huma.TypeString}},
			{Name: "executable", In: "query", Description: "For a file that is new.", Schema: &huma.Schema{Type: huma.TypeBoolean}},
		},
		RequestBody: &huma.RequestBody{Content: rawContent(bytesType)},
		Responses:   map[string]*huma.Response{"200": {Description: "It is on disk", Content: map[string]*huma.MediaType{"application/json": {Schema: schemaOf[client.Overlaid](s)}}}},
	}, s.overlay)
}

func (s *Server) overlay(w http.ResponseWriter, r *http.Request) error {
	config := s.config()
	path, err := uploadPath(r, config, "executable")
	if err != nil {
		return err
	}
	req := wire.Overlay{Path: path}
	if word := r.URL.Query().Get("executable"); word != "" {
		if req.Executable, err = strconv.ParseBool(foldWord(word)); err != nil {
			return invalidf("executable must be true or false.")
		}
	}
	if r.ContentLength > maxFileBytes(config) {
		return fileTooLarge(config)
	}
	return transfer(w, r, func(w http.ResponseWriter, r *http.Request, use *sandbox.Use) error {
		witness, content := s.witness(r.Context()), &counted{Reader: http.MaxBytesReader(nil, r.Body, maxFileBytes(config))}
		done, err := use.Machine.Guest().Overlay(r.Context(), req, content)
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			err = fileTooLarge(config)
		} else if fault.Is(err, fault.Unsupported) {
			err = fault.New(fault.Unsupported, "This sandbox cannot overlay a file.").WithHint("It takes a Linux sandbox. Restart one that an earlier Belljar started.")
		}
		witness.File("Overlaid", "write", path, content.n, use.Explain(err))
		if err != nil {
			return err
		}
		return sendJSON(w, client.Overlaid{Path: path, Size: content.n, SHA256: hex.EncodeToString(done.After), PreviousSHA256: hex.EncodeToString(done.Before)})
	})
}
