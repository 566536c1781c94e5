package timeline

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"

	"belljar/app/client"
)

// line is an entry as it is stored: one JSON object that starts with seq and
// ends with hash, which is the SHA-256 of all the bytes before `,"hash":`.
//
// A marker stands for a run of trimmed entries. It has the prev of the first
// and the hash of the last, and the head vouches for it.
type line struct {
	client.TimelineEvent
	Prev string `json:"prev"`
	Hash string `json:"hash,omitempty"`
}

const (
	seqField  = `{"seq":`
	hashField = `,"hash":"`
	// markerField cannot occur inside a string, where quotes are escaped.
	markerField = `,"kind":"` + client.KindTrimmed + `",`
)

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (l line) encode() []byte {
	data, _ := json.Marshal(l) // Only a time after the year 9999 fails.
	return append(data, '\n')
}

// seal returns the line that puts event after prev, and its hash.
func seal(event client.TimelineEvent, prev string) (raw []byte, hash string) {
	raw = bytes.TrimSuffix(line{TimelineEvent: event, Prev: prev}.encode(), []byte("}\n"))
	hash = digest(raw)
	return append(raw, hashField+hash+"\"}\n"...), hash
}

func parse(raw []byte) (l line, ok bool) {
	return l, json.Unmarshal(raw, &l) == nil && l.Seq > 0 && bytes.HasSuffix(raw, []byte("\n"))
}

// sealed reports whether raw is exactly what seal made with this hash.
func sealed(raw []byte, hash string) bool {
	body, ok := bytes.CutSuffix(raw, []byte(hashField+hash+"\"}\n"))
	return ok && digest(body) == hash
}

// seqOf reads a line's seq without parsing the rest. It is 0 if there is none.
func seqOf(raw []byte) int64 {
	number, _, _ := bytes.Cut(bytes.TrimPrefix(raw, []byte(seqField)), []byte(","))
	seq, _ := strconv.ParseInt(string(number), 10, 64)
	return seq
}

func isMarker(raw []byte) bool { return bytes.Contains(raw, []byte(markerField)) }
