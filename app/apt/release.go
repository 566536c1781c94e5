package apt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"pault.ag/go/debian/control"
)

// file is something in an archive, as a signed list describes it.
type file struct {
	url, sha256 string
	size        int64
}

// keys returns those that may sign the source.
func (s Source) keys(root fs.FS) (openpgp.EntityList, error) {
	if strings.Contains(s.SignedBy, "-----BEGIN") {
		return openpgp.ReadArmoredKeyRing(strings.NewReader(s.SignedBy))
	}
	names := strings.Fields(s.SignedBy)
	if len(names) == 0 {
		names = glob(root, "etc/apt/trusted.gpg", "etc/apt/trusted.gpg.d/*.gpg", "etc/apt/trusted.gpg.d/*.asc")
	}
	var all openpgp.EntityList
	for _, name := range names {
		data, err := fs.ReadFile(root, strings.TrimPrefix(name, "/"))
		if err != nil {
			return nil, err
		}
		read := openpgp.ReadKeyRing
		if path.Ext(name) == ".asc" {
			read = openpgp.ReadArmoredKeyRing
		}
		keys, err := read(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all = append(all, keys...)
	}
	return all, nil
}

// indexes checks the source's InRelease, and returns the lists of packages that it vouches for.
func (s Source) indexes(inRelease []byte, keys openpgp.EntityList, arch string, now time.Time) ([]file, error) {
	reader, err := control.NewParagraphReader(bytes.NewReader(inRelease), &keys)
	if err != nil {
		return nil, fmt.Errorf("its signature is not good (%w)", err)
	}
	if reader.Signer() == nil {
		return nil, errors.New("it is not signed")
	}
	release, err := reader.Next()
	if err != nil {
		return nil, err
	}
	field := release.Values
	if field["Codename"] != s.Suite && field["Suite"] != s.Suite {
		return nil, fmt.Errorf("it is signed for %q", field["Codename"])
	}
	if text := field["Valid-Until"]; text != "" {
		if until, err := time.Parse("Mon, 2 Jan 2006 15:04:05 MST", text); err != nil || now.After(until) {
			return nil, fmt.Errorf("it was valid only until %q", text)
		}
	}
	listed := map[string]file{}
	for line := range strings.Lines(field["SHA256"]) {
		if words := strings.Fields(line); len(words) == 3 {
			size, _ := strconv.ParseInt(words[1], 10, 64) // No download matches a size of 0.
			listed[words[2]] = file{s.at("dists", s.Suite, words[2]), words[0], size}
		}
	}
	var indexes []file
	for _, component := range s.Components {
		name := component + "/binary-" + arch + "/Packages"
		if index := cmp.Or(listed[name+".xz"], listed[name+".gz"], listed[name]); index.url != "" {
			indexes = append(indexes, index)
		}
	}
	return indexes, nil
}

func (s Source) at(parts ...string) string {
	return strings.TrimSuffix(s.URL, "/") + "/" + path.Join(parts...)
}
