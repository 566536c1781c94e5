package tray

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAdviceForATerminalIsReworded(t *testing.T) {
	for advice, want := range map[string]string{
		"`belljar model-key set openai` stores one.":                  "“Model keys” stores one.",
		"The owner can apply or discard those with `belljar review`.": "You can apply or discard those with “Review changes”.",
		"Free some space, as with `belljar checkpoint prune`.":        "Free some space, as with “Images and disk”.",
		"Or the owner can raise the limit with `belljar config set`.": "Or you can raise the limit with “belljar config set” (a command for a terminal).",
		"config.toml, line 3: This is not TOML: expected '='.":        "There is a mistake in Belljar's settings file (config.toml, line 3). It cannot be read: expected '='.",
	} {
		require.Equal(t, want, plainly(advice))
	}
}
