package hcstest

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/google/uuid"
)

//go:embed schema.txt
var schemaText string

// oldestSchema is that of the oldest Windows that Belljar runs on.
const oldestSchema = "2.3"

type member struct {
	since string
	kind  []string
}

var schema = sync.OnceValue(func() map[string]map[string]member {
	types := map[string]map[string]member{}
	var current map[string]member
	for line := range strings.Lines(schemaText) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0] == "#":
		case len(words) == 1:
			current = map[string]member{}
			types[words[0]] = current
		default:
			current[words[0]] = member{words[1], words[2:]}
		}
	}
	return types
})

// Validate checks a document against a type of the published schema: the case
// of each name, each type and range, and that nothing is newer than version 2.3.
func Validate(document, typeName string) error {
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	return validate(typeName, value, []string{typeName})
}

func validate(at string, value any, kind []string) (err error) {
	switch v := value.(type) {
	case bool:
		if kind[0] == "bool" {
			return nil
		}
	case json.Number:
		if bits, ok := strings.CutPrefix(kind[0], "uint"); ok && fits(v.String(), bits) {
			return nil
		}
	case string:
		if m, ok := schema()[kind[0]][v]; isText(v, kind[0]) || ok && m.kind[0] == "value" && m.since <= oldestSchema {
			return nil
		}
	case []any:
		if kind[0] == "array" {
			for _, item := range v {
				err = errors.Join(err, validate(at, item, kind[1:]))
			}
			return err
		}
	case map[string]any:
		return validateObject(at, v, kind)
	}
	return fmt.Errorf("%s: %v is no %s", at, value, kind)
}

func validateObject(at string, object map[string]any, kind []string) (err error) {
	members, known := schema()[kind[0]]
	if !known && kind[0] != "map" {
		return fmt.Errorf("%s: an object is no %s, or the stand-in lacks that type", at, kind)
	}
	for name, value := range object {
		m, ok := members[name]
		if kind[0] == "map" {
			m, ok = member{kind: kind[2:]}, isText(name, kind[1]) || kind[1] == "uint32" && fits(name, "32")
		}
		if !ok || m.since > oldestSchema {
			return fmt.Errorf("%s has no %s in schema %s", at, name, oldestSchema)
		}
		err = errors.Join(err, validate(at+"."+name, value, m.kind))
	}
	return err
}

func isText(text, kind string) bool {
	return kind == "string" || kind == "Guid" && len(text) == 36 && uuid.Validate(text) == nil
}

func fits(number, bits string) bool {
	size, _ := strconv.Atoi(bits)
	_, err := strconv.ParseUint(number, 10, size)
	return err == nil
}
