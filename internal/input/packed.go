package input

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"

	"simrun/sim"
)

// Real files unpack to about 50 times their size. One that passes mostRatio, once it has
// given some freeBytes, is refused there and not at its limit.
const mostRatio, freeBytes = 250, 64 << 20

// Unpack returns a file's contents, whether or not it is gzipped. Reading more than a
// limit is an error.
func Unpack(r io.Reader, limit sim.Bytes) (io.Reader, error) {
	packed := &counter{Reader: r}
	in := bufio.NewReader(packed)
	if magic, _ := in.Peek(2); string(magic) != "\x1f\x8b" {
		return &limited{counter{Reader: in}, packed, limit}, nil
	}
	unpacked, err := gzip.NewReader(in)
	if err != nil {
		return nil, fmt.Errorf("its gzip header is cut short or damaged: %w", err)
	}
	return &limited{counter{Reader: unpacked}, packed, limit}, nil
}

type counter struct {
	io.Reader
	read sim.Bytes
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.read += sim.Bytes(n)
	return n, err
}

type limited struct {
	counter
	packed *counter
	limit  sim.Bytes
}

func (l *limited) Read(p []byte) (int, error) {
	switch {
	case l.read > l.limit:
		return 0, fmt.Errorf("its contents pass the limit of %v", l.limit)
	case l.read > freeBytes && l.read > mostRatio*l.packed.read:
		return 0, fmt.Errorf("it unpacks to over %d times its size, which passes the limit", mostRatio)
	}
	return l.counter.Read(p)
}
