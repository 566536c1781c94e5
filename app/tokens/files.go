package tokens

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"belljar/app/home"
)

// newSecret has a prefix by which people and secret scanners can know it.
func newSecret() string { return "belljar_" + strings.ToLower(rand.Text()+rand.Text()) }

var validSecret = regexp.MustCompile(`^[!-~]{20,}$`)

func openTokenFile(path, name string) (*Caller, error) {
	text, err := home.ReadText(path)
	secret := strings.TrimSpace(text)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case secret == "":
		return makeTokenFile(path, name)
	case !validSecret.MatchString(secret):
		return nil, fmt.Errorf("%s does not hold a token of 20 characters or more, without spaces. Delete it, and a new one is made", path)
	}
	// A restore from a backup may have opened the file to other users.
	if err := home.ProtectFile(path); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return newCaller(name, digest(secret), info.ModTime()), nil
}

func makeTokenFile(path, name string) (*Caller, error) {
	secret := newSecret()
	if err := home.WriteFile(path, []byte(secret+"\n")); err != nil {
		return nil, err
	}
	return newCaller(name, digest(secret), time.Now()), nil
}

const formatVersion = 1

// hashFile is the format of tokens.json.
type hashFile struct {
	Version int           `json:"version"`
	Tokens  []hashedToken `json:"tokens"`
}

type hashedToken struct {
	Name      string    `json:"name"`
	Profile   string    `json:"profile,omitempty"`
	SHA256    string    `json:"sha256"`
	CreatedAt time.Time `json:"created_at"`
}

func readHashes(path string) ([]*Caller, error) {
	var file hashFile
	switch err := home.ReadJSON(path, formatVersion, &file); {
	case errors.Is(err, home.ErrNewer):
		return nil, fmt.Errorf("%s cannot be used: %w. Update Belljar", path, err)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s cannot be used: %w. Restore it, or delete it and make those tokens again", path, err)
	}
	var callers []*Caller
	for _, t := range file.Tokens {
		caller := newCaller(t.Name, t.SHA256, t.CreatedAt)
		caller.Profile = t.Profile
		callers = append(callers, caller)
	}
	return callers, nil
}

func writeHashes(path string, callers []*Caller) error {
	file := hashFile{Version: formatVersion, Tokens: []hashedToken{}}
	for _, c := range callers {
		file.Tokens = append(file.Tokens, hashedToken{Name: c.Name, Profile: c.Profile, SHA256: c.hash, CreatedAt: c.CreatedAt})
	}
	return home.WriteJSON(path, file)
}
