package agentloop

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// inWords spells a call for a person, as in `left click: coordinate [40,80]`.
// Where its input names the action, name only stands for the tool.
func inWords(name string, input map[string]any) string {
	var details []string
	for _, key := range slices.Sorted(maps.Keys(input)) {
		switch value := input[key]; {
		case key == "action" || key == "type":
			name = fmt.Sprint(value)
		case value != nil && key != "intent" && key != "safety_decision":
			spelt, _ := json.Marshal(value) // It came from JSON.
			if text, ok := value.(string); ok {
				spelt = fmt.Appendf(nil, "%q", text)
			}
			details = append(details, strings.ReplaceAll(key, "_", " ")+" "+string(spelt))
		}
	}
	name = strings.ReplaceAll(name, "_", " ")
	if details == nil {
		return name
	}
	return name + ": " + strings.Join(details, ", ")
}
