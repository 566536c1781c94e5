package recipes

import (
	"embed"
	"strings"
)

//go:embed layered
var layered embed.FS

// LayeredNames lists the built-in images that are layers over another.
func LayeredNames() (names []string) {
	entries, _ := layered.ReadDir("layered")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".toml"))
	}
	return names
}

// Layered returns the recipe file of one of LayeredNames, or else nil.
func Layered(name string) []byte {
	file, _ := layered.ReadFile("layered/" + name + ".toml")
	return file
}
