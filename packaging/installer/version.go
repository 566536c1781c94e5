package installer

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Version is a build's version, in the forms that the systems take.
type Version struct {
	// Name is as `git describe` gives it.
	Name string
	// Numbers are the tag's three, zero before the first tag, and the count of commits.
	Numbers [4]uint16
	// Debian sorts as the history does.
	Debian string
}

var (
	plainName = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.-]*$`)
	// What git adds to a tag: the commits since, and a mark for changes, with the Makefile's checksum.
	afterTag = regexp.MustCompile(`(-\d+-g[0-9a-f]+)?(-dirty(\.\d+)?)?$`)
	tagged   = regexp.MustCompile(`^v?(\d+)\.(\d+)\.(\d+)(?:-(.+))?$`)
)

// ParseVersion reads the output of `git describe --tags --always --dirty`.
func ParseVersion(name string, commits uint16) (Version, error) {
	if !plainName.MatchString(name) {
		return Version{}, fmt.Errorf("the version %q may have only letters, digits, dots and hyphens: tag a release as v1.2.3", name)
	}
	v := Version{Name: name, Numbers: [4]uint16{3: commits}}
	since := afterTag.FindString(name)
	tag := tagged.FindStringSubmatch(strings.TrimSuffix(name, since))
	if tag == nil {
		v.Debian = fmt.Sprintf("0.0.0+%d.%s", commits, dotted(name))
		return v, nil
	}
	for i, digits := range tag[1:4] {
		number, err := strconv.ParseUint(digits, 10, 16)
		if err != nil {
			return Version{}, fmt.Errorf("the version %q has a number above 65535, which Windows cannot hold", name)
		}
		v.Numbers[i] = uint16(number)
	}
	v.Debian = v.short()
	if tag[4] != "" {
		v.Debian += "~" + dotted(tag[4])
	}
	if since != "" {
		v.Debian += fmt.Sprintf("+%d%s", commits, dotted(since))
	}
	return v, nil
}

// dotted has no hyphen, which to dpkg would begin a revision.
func dotted(text string) string { return strings.ReplaceAll(text, "-", ".") }

func (v Version) short() string {
	return fmt.Sprintf("%d.%d.%d", v.Numbers[0], v.Numbers[1], v.Numbers[2])
}
