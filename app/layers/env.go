package layers

import (
	"maps"
	"regexp"
	"strings"
)

// defaultPath is what $PATH stands for in an image that sets none.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var reference = regexp.MustCompile(`\$(\w+|\{\w+\})`)

// amended is env with more variables. In each of those, its own name stands for the value
// that it had, but only once, so that no value doubles from layer to layer.
func amended(env, more map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, env)
	for name, value := range more {
		had, set := env[name]
		if !set && name == "PATH" {
			had = defaultPath
		}
		for _, at := range reference.FindAllStringIndex(value, -1) {
			if strings.Trim(value[at[0]:at[1]], "${}") == name {
				value = value[:at[0]] + had + value[at[1]:]
				break
			}
		}
		all[name] = value
	}
	return all
}
