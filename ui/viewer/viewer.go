// Package viewer holds the web page that shows a sandbox.
package viewer

import (
	"embed"
	"io/fs"
)

//go:embed all:bundle
var bundle embed.FS

// Files returns the page: index.html and what it loads. It is empty unless
// "npm run build" ran in this folder before the Go build.
func Files() fs.FS {
	files, err := fs.Sub(bundle, "bundle/www")
	if err != nil {
		panic(err) // only an invalid constant path fails
	}
	return files
}
