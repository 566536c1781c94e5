package selftest

import (
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
)

// NewMask returns what takes this computer's folders and names out of a text.
func NewMask(home, images string) func(string) string {
	userHome, _ := os.UserHomeDir()
	host, _ := os.Hostname()
	var name string
	if u, err := user.Current(); err == nil {
		name = filepath.Base(u.Username) // On Windows it follows its domain.
	}
	return mask([]string{images, home, userHome}, []string{host, name})
}

func mask(folders, names []string) func(string) string {
	return func(text string) string {
		for _, folder := range folders {
			if len(folder) > 1 {
				// QEMU doubles the commas in a path, and JSON its backslashes.
				for _, spelling := range []string{folder, strings.ReplaceAll(folder, ",", ",,"), strings.ReplaceAll(folder, `\`, `\\`)} {
					text = strings.ReplaceAll(text, spelling, "<folder>")
				}
			}
		}
		for _, name := range names {
			if name != "" {
				text = regexp.MustCompile(`(?i)(^|[^\pL\pN])`+regexp.QuoteMeta(name)+`($|[^\pL\pN])`).ReplaceAllString(text, "$1<name>$2")
			}
		}
		return shortName.ReplaceAllString(accountSID.ReplaceAllString(text, "<sid>"), "$1<name>")
	}
}

var (
	accountSID = regexp.MustCompile(`S-1-(5-21|12-1)(-\d+)+`)
	// shortName is a part of a path in its 8.3 spelling.
	shortName = regexp.MustCompile(`(\\)[^\\\s]{1,6}~\d+`)
)
