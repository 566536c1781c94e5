package settings

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"belljar/app/fault"
)

// Setting describes one setting, whatever its type.
type Setting struct {
	// Key is its name in config.toml, with a dot after the table.
	Key     string
	Default any
	Meaning string
	// parse takes a value as a person types it. Its error completes "KEY must be".
	parse func(string) (any, error)
	// hidden keeps a bad value out of errors, which agents can read, and a password out of lists.
	hidden bool
}

// Option is a setting whose values are of type T.
type Option[T any] struct{ *Setting }

// In is the option's value in c.
func (o Option[T]) In(c *Config) T { return c.value(o.Setting).Value.(T) }

// private marks an option whose value may hold a password.
func (o Option[T]) private() Option[T] {
	o.hidden = true
	return o
}

var registry []*Setting

func define[T any](key string, value T, meaning string, parse func(string) (T, error)) Option[T] {
	s := &Setting{Key: key, Default: value, Meaning: meaning}
	s.parse = func(raw string) (any, error) { return parse(strings.TrimSpace(raw)) }
	registry = append(registry, s)
	return Option[T]{s}
}

// All lists every setting: those outside a table, then table by table.
func All() []*Setting {
	all := slices.Clone(registry)
	slices.SortStableFunc(all, func(a, b *Setting) int { return strings.Compare(tableOf(a.Key), tableOf(b.Key)) })
	return all
}

// Variable is the environment variable that overrides the setting, or "".
func (s *Setting) Variable() string {
	if ImageFor[nameOf(s.Key)].Setting == s {
		return "BELLJAR_IMAGE_" + strings.ToUpper(nameOf(s.Key))
	}
	if tableOf(s.Key) != "default" {
		return ""
	}
	return variablePrefix + strings.ToUpper(nameOf(s.Key))
}

// Find returns the setting with the given key, in any case.
func Find(key string) (*Setting, error) {
	key = cleanKey(key)
	hint := "`belljar config list` shows them all."
	for _, s := range All() {
		if s.Key == key {
			return s, nil
		}
		if nameOf(s.Key) == nameOf(key) {
			hint = misplacedHint(s)
		}
	}
	return nil, fault.New(fault.Invalid, "There is no setting %q.", key).WithHint("%s", hint)
}

func misplacedHint(s *Setting) string {
	if table := tableOf(s.Key); table != "" {
		return fmt.Sprintf("Did you mean %s? In the file it goes under [%s].", s.Key, table)
	}
	return fmt.Sprintf("Did you mean %s? In the file it goes above the first [table].", s.Key)
}

// Parse turns a value as a person types it into one of the setting's type.
func (s *Setting) Parse(raw string) (any, error) {
	value, err := s.parse(raw)
	if err != nil && s.hidden {
		return nil, fault.New(fault.Invalid, "%s must be %v.", s.Key, err)
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s must be %v, not %q.", s.Key, err, raw)
	}
	return value, nil
}

func cleanKey(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "-", "_")
}

func tableOf(key string) string { return key[:max(strings.LastIndexByte(key, '.'), 0)] }

func nameOf(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }

func between(least, most int) func(string) (int, error) {
	return func(raw string) (int, error) {
		n, err := strconv.Atoi(raw)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("a whole number from %d to %d", least, most)
		}
		return n, nil
	}
}

func boolean(raw string) (bool, error) {
	switch strings.ToLower(raw) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("true or false")
}

func text(raw string) (string, error) {
	if raw == "" || strings.ContainsFunc(raw, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("a name in plain ASCII, without spaces")
	}
	return raw, nil
}

func word(raw string) (string, error) { return text(strings.ToLower(raw)) }

func oneOf(choices ...string) func(string) (string, error) {
	return func(raw string) (string, error) {
		if choice := strings.ToLower(raw); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", errors.New(strings.Join(choices, " or "))
	}
}
