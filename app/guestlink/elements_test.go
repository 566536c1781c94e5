package guestlink_test

import (
	"encoding/json"
	"image"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/fault"
	"belljar/app/guestlink/guesttest"
	"belljar/guest/wire"
)

func TestAGuestsElementsAreChecked(t *testing.T) {
	list := func(serve func(guesttest.Call)) (wire.Elements, error) {
		return guesttest.Connect(t, serve).Elements(t.Context(), wire.ElementQuery{Max: 2, MaxChars: 3}, image.Rect(0, 0, 100, 100))
	}
	answer := func(elements string) func(guesttest.Call) {
		return func(c guesttest.Call) { c.Answer(json.RawMessage(`{"elements":[` + elements + `]}`)) }
	}
	got, err := list(answer(`{"id":1,"role":"password","value":"abc","states":["\n","focused"],"x":-5,"width":999,"height":1}`))
	require.NoError(t, err)
	assert.Equal(t, []wire.Element{{ID: 1, Role: "password", States: []string{"focused"}, Area: wire.Area{Width: 100, Height: 1}}}, got.Elements)

	for _, bad := range []string{
		`{"id":1,"role":"a\nb"}`, `{"id":1,"parent":1,"role":"a"}`, `{"id":1,"role":"a"},{"id":1,"role":"a"}`,
		`{"id":1,"role":"a","name":"long"}`, `{"id":1,"role":"a"},{"id":2,"role":"a"},{"id":3,"role":"a"}`,
	} {
		_, err := list(answer(bad))
		assert.True(t, fault.Is(err, fault.GuestFailed), "%s: %v", bad, err)
	}
	_, err = list(func(c guesttest.Call) { _ = wire.WriteResponse(c, nil, wire.Errorf(wire.Unsupported, "No.")) })
	assert.True(t, fault.Is(err, fault.Unsupported), err)
}
