package client

import "time"

// Health is the answer to GET /healthz.
type Health struct {
	Status  string `json:"status"`
	Version string `json:"version"`
}

// TokenRequest asks for one more agent token.
type TokenRequest struct {
	Name    string `json:"name"`
	Profile string `json:"profile,omitempty" doc:"What its sandboxes get unless they name another."`
}

// Token is an agent token.
type Token struct {
	Name      string    `json:"name"`
	Profile   string    `json:"profile,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	Token     string    `json:"token,omitempty" doc:"Given only when the token is made."`
}

// TokenList is the answer to GET /v1/tokens.
type TokenList struct {
	Tokens []Token `json:"tokens"`
}

// Limit is one cap on size, count or retention.
type Limit struct {
	Name    string `json:"name"`
	Value   int64  `json:"value"`
	Meaning string `json:"meaning"`
}

// LimitList is the answer to GET /v1/limits.
type LimitList struct {
	Limits []Limit `json:"limits"`
}

// Image is a guest image in the store.
type Image struct {
	Name     string    `json:"name"`
	Digest   string    `json:"digest"`
	OS       string    `json:"os,omitempty"`
	Arch     string    `json:"arch,omitempty"`
	Tags     []string  `json:"tags,omitempty" doc:"The references and names that lead to it."`
	Bytes    int64     `json:"bytes,omitempty" doc:"Its size on disk. Images share some files."`
	Created  time.Time `json:"created,omitzero" doc:"When it was built or pulled."`
	InUse    bool      `json:"in_use,omitempty" doc:"A sandbox or a checkpoint needs it, so it cannot be removed."`
	Damaged  string    `json:"damaged,omitempty" doc:"What is wrong with its files, if anything."`
	Headless bool      `json:"headless,omitempty" doc:"It has no desktop."`
	// OSVersion and Outdated are for a macOS image.
	OSVersion string `json:"os_version,omitempty"`
	Source    string `json:"source,omitempty" doc:"The registry reference that it was pulled from."`
	Outdated  bool   `json:"outdated,omitempty" doc:"Its agent is of another build of Belljar. Building it mends that."`
}

// ImageList is the answer to GET /v1/images.
type ImageList struct {
	Images []Image `json:"images"`
	Bytes  int64   `json:"bytes,omitempty" doc:"What the whole store takes on disk. Only the owner is told."`
}
