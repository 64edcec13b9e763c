// Package frame reads and writes the messages that the engine exchanges with its SDKs.
//
// A frame is a JSON header and any number of buffers:
//
//	uint32 the header's length, uint32 the number of buffers, uint64 each buffer's length,
//	the header, then the buffers
//
// Numbers are little-endian. The header and each buffer are padded to a multiple of eight bytes.
package frame

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	alignment   = 8
	mostHeader  = 256 << 20
	mostBuffers = 1 << 20
	mostBody    = 1 << 60 // whatever the limit, so that sums of sizes cannot overflow
	// Memory is taken in steps as data arrives, so a false length costs nothing.
	readStep = 64 << 20
)

// Errors of a Reader.
var (
	ErrMalformed = errors.New("a malformed message")
	ErrTooLarge  = errors.New("a message past the size limit")
)

var le = binary.LittleEndian

func padded(size int) int { return (size + alignment - 1) &^ (alignment - 1) }

// Write sends one frame, and flushes w.
func Write(w *bufio.Writer, header any, buffers ...[]byte) error {
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	start := le.AppendUint32(le.AppendUint32(w.AvailableBuffer(), uint32(len(text))), uint32(len(buffers)))
	for _, buffer := range buffers {
		start = le.AppendUint64(start, uint64(len(buffer)))
	}
	var padding [alignment]byte
	for _, part := range append([][]byte{start, text}, buffers...) {
		// A bufio.Writer keeps its first error for Flush.
		_, _ = w.Write(part)
		_, _ = w.Write(padding[:padded(len(part))-len(part)])
	}
	return w.Flush()
}

// Reader reads frames from a peer that may be hostile.
type Reader struct {
	// Limit bounds the total size of a frame's buffers.
	Limit int64

	from *bufio.Reader
	body []byte
}

// NewReader reads from r.
func NewReader(r io.Reader, limit int64) *Reader {
	return &Reader{Limit: limit, from: bufio.NewReaderSize(r, 1<<16)}
}

// Read decodes the next frame's header into header, and gives its buffers, which are valid until
// the next call. At the end of the stream it gives io.EOF, or io.ErrUnexpectedEOF within a frame.
func (r *Reader) Read(header any) ([][]byte, error) {
	var counts [8]byte
	if _, err := io.ReadFull(r.from, counts[:]); err != nil {
		return nil, err
	}
	headerSize, bufferCount := int(le.Uint32(counts[:])), int(le.Uint32(counts[4:]))
	if headerSize > mostHeader || bufferCount > mostBuffers {
		return nil, ErrMalformed
	}
	if err := r.fill(8*bufferCount + padded(headerSize)); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(r.body[8*bufferCount:][:headerSize], header); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	sizes, total, left := make([]int, bufferCount), 0, uint64(min(max(r.Limit, 0), mostBody))
	for i := range sizes {
		size := le.Uint64(r.body[8*i:])
		if size > left {
			return nil, ErrTooLarge
		}
		sizes[i], left = int(size), left-size
		total += padded(sizes[i])
	}
	if err := r.fill(total); err != nil {
		return nil, err
	}
	buffers, rest := make([][]byte, bufferCount), r.body
	for i, size := range sizes {
		buffers[i], rest = rest[:size:size], rest[padded(size):]
	}
	return buffers, nil
}

func (r *Reader) fill(size int) error {
	for r.body = r.body[:0]; len(r.body) < size; {
		have := len(r.body)
		step := min(size-have, max(readStep, 4*have))
		r.body = slices.Grow(r.body, step)[:have+step]
		if _, err := io.ReadFull(r.from, r.body[have:]); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
	return nil
}
