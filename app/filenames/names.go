// Package filenames judges paths that come from a guest as Windows and macOS
// would read them, whatever the host is: a folder may be synced to either, or
// lie on a disk of theirs. Paths are relative and use "/".
package filenames

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	maxName = 255
	// forbidden are the characters that Windows reads as more than part of a name.
	forbidden = `/\:<>"|?*`
)

var (
	device = regexp.MustCompile(`^(con|prn|aux|nul|conin\$|conout\$|clock\$|(com|lpt)[0-9¹²³]) *(\.|$)`)
	// shortName is the second name that Windows gives a file, as GIT~1 for .git.
	shortName = regexp.MustCompile(`^([^.]{0,6}~[0-9]{1,7})(\.[^.]{0,3})?$`)
)

// Key is the same for two paths that some file system takes for one.
func Key(p string) string {
	parts := strings.Split(fold(p), "/")
	for i, part := range parts {
		part, _, _ = strings.Cut(part, ":")
		parts[i] = strings.TrimRight(part, ". ")
	}
	return strings.Join(parts, "/")
}

// fold drops case, Unicode's ways to spell one letter, and what HFS+ ignores.
func fold(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(s)
	}
	s = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return r
	}, s)
	// Windows compares in upper case, which joins letters that folding keeps apart.
	return norm.NFC.String(cases.Fold().String(strings.ToUpper(norm.NFD.String(s))))
}

func invisible(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Check says why no file may be given this name, which is one part of a path.
func Check(name string) error {
	key := Key(name)
	short := shortName.FindStringSubmatch(key)
	switch {
	case name == "" || name == "." || name == "..":
		return errors.New("Its path leads outside the folder.")
	case !utf8.ValidString(name):
		return errors.New("Its name is not valid text.")
	case len(name) > maxName:
		return errors.New("Its name is too long.")
	case strings.ContainsFunc(name, invisible):
		return errors.New("Its name holds a control character.")
	case strings.ContainsAny(name, forbidden):
		return fmt.Errorf("Its name holds %c, which Windows does not allow.", name[strings.IndexAny(name, forbidden)])
	case key == "" || key != fold(name):
		return errors.New("Its name ends in a dot or a space, which Windows drops.")
	case device.MatchString(key):
		return errors.New("Windows takes its name for a device.")
	case short != nil && utf8.RuneCountInString(short[1]) <= 8:
		return errors.New("Windows may take its name for the short name of another file.")
	case key == ".git" && name != ".git":
		return errors.New("Its name is another spelling of .git.")
	}
	return nil
}

// Repair returns a name that passes Check, and is name itself if that does. It
// leaves room for Numbered.
func Repair(name string) string {
	const room = maxName - 16
	name = strings.Map(func(r rune) rune {
		if invisible(r) || strings.ContainsRune(forbidden, r) {
			return '_'
		}
		return r
	}, name)
	if len(name) > room {
		name = strings.ToValidUTF8(name[:room-20], "") + strings.ToValidUTF8(name[len(name)-20:], "")
	}
	for _, try := range []string{name, "_" + strings.ReplaceAll(strings.TrimRight(name, ". "), "~", "_")} {
		if Check(try) == nil {
			return try
		}
	}
	return "_"
}

// Numbered is the nth name to try where name is taken: "a.txt", "a (2).txt".
func Numbered(name string, n int) string {
	if n == 1 {
		return name
	}
	ext := path.Ext(name)
	if ext == name {
		ext = ""
	}
	return fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(name, ext), n, ext)
}

// LinkTarget returns the path in the folder that a link at p leads to. Since
// any name may itself be a link, ".." is taken only at the start, where it
// climbs real folders.
func LinkTarget(p, target string) (string, error) {
	outside := errors.New("It is a link that leads outside the folder, or may.")
	if target == "" || path.IsAbs(target) {
		return "", outside
	}
	climbing := true
	for part := range strings.SplitSeq(target, "/") {
		if part == "" || part == "." || part == ".." && climbing {
			continue
		}
		if climbing = false; Check(part) != nil {
			return "", outside
		}
	}
	resolved := path.Join(path.Dir(p), target)
	if resolved == ".." || strings.HasPrefix(resolved, "../") {
		return "", outside
	}
	return resolved, nil
}
