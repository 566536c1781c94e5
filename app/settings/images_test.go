package settings

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnOfferThatCouldMatchNothingIsRefused(t *testing.T) {
	offers, err := wordList(" redis:*,registry.example/team/*\r\n")
	require.NoError(t, err)
	require.Equal(t, "redis:*, registry.example/team/*", offers)
	for _, offer := range []string{"*", "redis:7*", "*/redis", "redis, py*"} {
		_, err := wordList(offer)
		require.ErrorContains(t, err, "a star only at the end", offer)
	}
}
