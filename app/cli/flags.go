package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"belljar/app/client"
)

// parsed is a flag whose text goes through a function, and whose help names its form.
type parsed struct {
	form string
	set  func(string) error
}

func (p parsed) Set(s string) error { return p.set(s) }
func (p parsed) Type() string       { return p.form }
func (p parsed) String() string     { return "" }

// valueFlag stores what parse makes of the flag's text.
func valueFlag[T any](form string, into *T, parse func(string) (T, error)) pflag.Value {
	return parsed{form, func(s string) (err error) {
		*into, err = parse(s)
		return err
	}}
}

// optionalFlag is like valueFlag, for a field that is nil unless the flag is given.
func optionalFlag[T any](form string, into **T, parse func(string) (T, error)) pflag.Value {
	return valueFlag(form, into, func(s string) (*T, error) {
		v, err := parse(s)
		return &v, err
	})
}

// switchFlag adds a flag with three states: on, off and not given.
func switchFlag(flags *pflag.FlagSet, into **bool, name, usage string) {
	flags.VarPF(optionalFlag("bool", into, strconv.ParseBool), name, "", usage).NoOptDefVal = "true"
}

// pairsFlag collects KEY=VALUE. Unlike pflag's own, it leaves commas and quotes alone.
func pairsFlag(into *map[string]string) pflag.Value {
	return parsed{"KEY=VALUE", func(s string) error {
		key, value, ok := strings.Cut(s, "=")
		if !ok || key == "" {
			return errors.New("write it as KEY=VALUE")
		}
		if *into == nil {
			*into = map[string]string{}
		}
		(*into)[key] = value
		return nil
	}}
}

// parseDuration reads "1h30m", a number of seconds, or "never", which is 0.
func parseDuration(s string) (time.Duration, error) {
	s = strings.ToLower(strings.Join(strings.Fields(s), ""))
	if s == "never" {
		return 0, nil
	}
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		s += "s"
	}
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 {
		return 0, errors.New("write a duration such as 90s, 30m or 2h")
	}
	return d, nil
}

// inUnits rounds up, since 0 would mean never.
func inUnits(unit time.Duration) func(string) (int, error) {
	return func(s string) (int, error) {
		d, err := parseDuration(s)
		return int(math.Ceil(float64(d) / float64(unit))), err
	}
}

var (
	parseSeconds      = inUnits(time.Second)
	parseMilliseconds = inUnits(time.Millisecond)
)

// parseCount refuses 0, which the API would take for "the default".
func parseCount(s string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil || n < 1 {
		return 0, errors.New("write a whole number above 0")
	}
	return n, nil
}

func parseScreen(s string) (client.Screen, error) {
	sides, err := parseNumbers(strings.Split(strings.NewReplacer("X", "x", "×", "x").Replace(s), "x"))
	if err != nil || len(sides) != 2 || min(sides[0], sides[1]) < 1 {
		return client.Screen{}, errors.New("write it as WIDTHxHEIGHT, such as 1280x800")
	}
	return client.Screen{Width: sides[0], Height: sides[1]}, nil
}

func parseNumbers(args []string) ([]int, error) {
	numbers := make([]int, len(args))
	for i, arg := range args {
		n, err := strconv.Atoi(strings.TrimSpace(arg))
		if err != nil {
			return nil, usagef("%q is not a whole number.", arg)
		}
		numbers[i] = n
	}
	return numbers, nil
}
