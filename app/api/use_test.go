package api

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/app/client"
)

func TestRangesThatMeanTheWholeFile(t *testing.T) {
	for _, header := range []string{"", "bytes=", "bytes=-", "bytes=5", "bytes=5-4", "bytes=0-1,3-4", "lines=1-2", "bytes=--1", "bytes=+1-2"} {
		if offset, length, ok := parseRange(header); ok || offset != 0 || length >= 0 {
			t.Errorf("%q gave %d, %d, %v", header, offset, length, ok)
		}
	}
}

func FuzzParseRange(f *testing.F) {
	for _, seed := range []string{"bytes=0-0", "Bytes= 7-", "bytes=-3", "bytes=-0", "bytes=0-9223372036854775807"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		offset, length, ok := parseRange(header)
		if length < -1 || offset < 0 && length != -offset || !ok && (offset != 0 || length != -1) {
			t.Fatalf("%q gave %d, %d, %v", header, offset, length, ok)
		}
	})
}

func FuzzParseRegion(f *testing.F) {
	for _, seed := range []string{"1,2,3,4", " 1, 2, 3, 4 ", "0,0,0,0", "9,9,-1,-1", "1,x,2,3,4"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		region, err := parseRegion(text)
		if err != nil || strings.TrimSpace(text) == "" {
			return
		}
		again, err := parseRegion(fmt.Sprintf("%d,%d,%d,%d", region.Min.X, region.Min.Y, region.Dx(), region.Dy()))
		if err != nil || again != region || region.Empty() {
			t.Fatalf("%q gave %v, then %v, %v", text, region, again, err)
		}
	})
}

func TestStreamedTextSurvivesAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := strings.Repeat(rapid.String().Draw(t, "text"), rapid.IntRange(1, 300).Draw(t, "times"))
		answer := httptest.NewRecorder()
		events := &execEvents{w: answer}
		events.begin()
		defer events.end()
		out := events.output(client.ExecEventStdout, client.EncodingText)
		for rest := []byte(want); len(rest) > 0; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
			if _, err := out.Write(rest[:n]); err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		var got strings.Builder
		for _, event := range strings.Split(answer.Body.String(), "event: stdout\ndata: ")[1:] {
			var piece client.ExecOutput
			if err := json.Unmarshal([]byte(event), &piece); err != nil {
				t.Fatal(err)
			}
			got.WriteString(piece.Data)
		}
		if got.String() != want {
			t.Fatalf("got %q", got.String())
		}
	})
}
