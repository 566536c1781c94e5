package api

import (
	"encoding/json"
	"errors"
)

// unmarshalWholeNumbers takes 10.0 and 1e1 for integers, as JSON Schema does. A
// client that divides coordinates by a scale sends them so.
func unmarshalWholeNumbers(data []byte, v any) error {
	err := json.Unmarshal(data, v)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); !mismatch {
		return err
	}
	var plain any
	if err := json.Unmarshal(data, &plain); err != nil {
		return err
	}
	if data, err = json.Marshal(plain); err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}
