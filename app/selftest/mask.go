package selftest

import (
	"os"
	"os/user"
	"regexp"
	"strings"
)

// newMask returns what takes this computer's folders and names out of a text.
func newMask(home, images string) func(string) string {
	userHome, _ := os.UserHomeDir()
	host, _ := os.Hostname()
	var name string
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	return mask([]string{images, home, userHome}, []string{host, name})
}

func mask(folders, names []string) func(string) string {
	return func(text string) string {
		for _, folder := range folders {
			if len(folder) > 1 {
				// QEMU doubles the commas in a path.
				text = strings.NewReplacer(folder, "<folder>", strings.ReplaceAll(folder, ",", ",,"), "<folder>").Replace(text)
			}
		}
		for _, name := range names {
			if name != "" {
				text = regexp.MustCompile(`(?i)(^|[^\pL\pN])`+regexp.QuoteMeta(name)+`($|[^\pL\pN])`).ReplaceAllString(text, "$1<name>$2")
			}
		}
		return text
	}
}
