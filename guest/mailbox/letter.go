package mailbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// ErrAbuse marks something in a mailbox that no honest peer writes.
var ErrAbuse = errors.New("the mailbox was misused")

const (
	version    = 2
	headerSize = 21
	// maxData is the most that one letter carries.
	maxData = 1 << 20
	// maxLetter allows for data that does not compress.
	maxLetter = maxData + 1024
)

// letter is one file: the version, then one zstd frame that holds the rest. The
// frame's checksum tells a whole letter from one that has not all arrived.
type letter struct {
	// session is the stream that taken, closed and data belong to.
	session uint32
	// read counts the letters that the sender has read.
	read uint64
	// taken counts the bytes of the stream that the sender's reader has had.
	taken  uint64
	closed bool
	data   []byte
}

// Neither can fail with these options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxData))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(headerSize+maxData))
		return d
	})
)

func (l letter) encode() []byte {
	plain := make([]byte, headerSize, headerSize+len(l.data))
	binary.BigEndian.PutUint32(plain, l.session)
	binary.BigEndian.PutUint64(plain[4:], l.read)
	binary.BigEndian.PutUint64(plain[12:], l.taken)
	if l.closed {
		plain[20] = 1
	}
	return encoder().EncodeAll(append(plain, l.data...), []byte{version})
}

func decode(file []byte) (letter, error) {
	if len(file) == 0 || file[0] != version {
		return letter{}, errors.New("a letter of an unknown version")
	}
	plain, err := decoder().DecodeAll(file[1:], nil)
	if err != nil {
		return letter{}, err
	}
	if len(plain) < headerSize {
		return letter{}, fmt.Errorf("a letter of %d bytes", len(plain))
	}
	return letter{
		session: binary.BigEndian.Uint32(plain),
		read:    binary.BigEndian.Uint64(plain[4:]),
		taken:   binary.BigEndian.Uint64(plain[12:]),
		closed:  plain[20] != 0,
		data:    plain[headerSize:],
	}, nil
}

func letterName(number uint64) string { return fmt.Sprintf("%012d.letter", number) }
