package settings

import (
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
)

// Where a value comes from.
const (
	FromEnvironment = "environment"
	FromFile        = "config.toml"
	BuiltIn         = "built-in"
)

const variablePrefix = "BELLJAR_DEFAULT_"

// Value is what a setting is set to.
type Value struct {
	Key     string `json:"key"`
	Value   any    `json:"value"`
	Source  string `json:"source"`
	Default any    `json:"default"`
	Meaning string `json:"meaning"`
}

// Config is the value of every setting at one time. It never changes. The zero
// Config holds the built-in values.
type Config struct {
	file, environment map[*Setting]any
	profiles          []client.Profile
}

// Load reads the environment and the file at path, which may be missing.
func Load(path string) (*Config, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return parseConfig(text)
}

func readFile(path string) (string, error) {
	text, err := home.ReadText(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return text, nil
	}
	reason := err
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		reason = e.Err
	}
	return "", fault.New(fault.Invalid, "config.toml cannot be read: %v.", reason).WithHint("It is in Belljar's home folder.")
}

func parseConfig(text string) (*Config, error) {
	doc, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	c := &Config{}
	if c.file, err = doc.values(); err != nil {
		return nil, err
	}
	if c.profiles, err = doc.profiles(); err != nil {
		return nil, err
	}
	if c.environment, err = readEnvironment(); err != nil {
		return nil, err
	}
	return c, nil
}

// readEnvironment passes over variables that it does not know: one shell may
// serve several versions of Belljar.
func readEnvironment() (map[*Setting]any, error) {
	values := map[*Setting]any{}
	for _, s := range registry {
		raw := os.Getenv(s.Variable())
		if strings.TrimSpace(raw) == "" {
			continue
		}
		value, err := s.parse(raw)
		if err != nil {
			return nil, fault.New(fault.Invalid, "%s must be %v, not %q.", s.Variable(), err, raw).
				WithHint("Correct or unset the variable.")
		}
		values[s] = value
	}
	return values, nil
}

// Get returns the value of the setting with the given key, with any password masked.
func (c *Config) Get(key string) (Value, error) {
	s, err := Find(key)
	if err != nil {
		return Value{}, err
	}
	return c.shown(s), nil
}

// List returns the value of every setting, as Get does, in the order of All.
func (c *Config) List() []Value {
	var values []Value
	for _, s := range All() {
		values = append(values, c.shown(s))
	}
	return values
}

// With returns a copy of c in which the file gives the setting this value.
func (c *Config) With(s *Setting, value any) *Config {
	file := map[*Setting]any{}
	maps.Copy(file, c.file)
	file[s] = value
	return &Config{file: file, environment: c.environment, profiles: c.profiles}
}

func (c *Config) shown(s *Setting) Value {
	v := c.value(s)
	if text, ok := v.Value.(string); ok && s.hidden {
		v.Value = masked(text)
	}
	return v
}

// masked hides a URL's password, or else its user, which is then a token.
func masked(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.User == nil {
		return text
	}
	if password, _ := u.User.Password(); password == "" {
		u.User = url.User("xxxxx")
	}
	return u.Redacted()
}

func (c *Config) value(s *Setting) Value {
	v := Value{Key: s.Key, Value: s.Default, Source: BuiltIn, Default: s.Default, Meaning: s.Meaning}
	if value, ok := c.environment[s]; ok {
		v.Value, v.Source = value, FromEnvironment
	} else if value, ok := c.file[s]; ok {
		v.Value, v.Source = value, FromFile
	}
	return v
}
