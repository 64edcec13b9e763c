package store

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"assay/internal/digest"
	"assay/internal/fault"
	"assay/internal/format"
)

// A segment is an Arrow IPC file with one record batch, in the order of computation:
//
//	digest  the value's digest
//	blob    1 when the value is in a blob, and its place in "value" is filler
//	key     absent from segments that are only read by position
//	index   the top 32 bits of a key, then its row, in ascending order
//	value   absent when every value is in a blob
//
// Its name ends with the file's checksum, and starts with keptPrefix if nothing could compute it again.
type segment struct {
	space  *Space
	name   string
	handle uint32

	once   sync.Once
	err    error
	mapped []byte
	columns
}

type columns struct {
	valueType            *format.Type
	digests, blobs, keys []byte
	index                []uint64
	values               *format.Column
}

const (
	formatMetadata = "assay.format"
	keptPrefix     = "kept-"
)

func (s *segment) kept() bool { return strings.HasPrefix(s.name, keptPrefix) }

func irreplaceable(path string) error {
	return fault.New(fault.Platform, "%s is damaged or gone, and holds values that cannot be computed again", path).
		WithHint("restore that file from a backup, or put those values again")
}

func castagnoli() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) }

func (s *Space) segmentPath(name string) string {
	return filepath.Join(s.dir, "segments", name+".arrow")
}

func (c *columns) length() int { return len(c.blobs) }

func (c *columns) key(row uint32) *digest.Key {
	return (*digest.Key)(c.keys[int(row)*digest.Size:])
}

func (c *columns) digest(row uint32) *digest.Content {
	return (*digest.Content)(c.digests[int(row)*digest.Size:])
}

func (c *columns) batch() arrow.RecordBatch {
	var fields []arrow.Field
	var arrays []arrow.Array
	add := func(name string, values arrow.Array) {
		fields, arrays = append(fields, arrow.Field{Name: name, Type: values.DataType()}), append(arrays, values)
	}
	flat := func(t arrow.DataType, data []byte) arrow.Array {
		return array.MakeFromData(array.NewData(t, c.length(), []*memory.Buffer{nil, memory.NewBufferBytes(data)}, nil, 0, 0))
	}
	hash := &arrow.FixedSizeBinaryType{ByteWidth: digest.Size}
	add("digest", flat(hash, c.digests))
	add("blob", flat(arrow.PrimitiveTypes.Uint8, c.blobs))
	if len(c.keys) > 0 {
		add("key", flat(hash, c.keys))
		add("index", flat(arrow.PrimitiveTypes.Uint64, arrow.Uint64Traits.CastToBytes(c.index)))
	}
	if c.values != nil {
		add("value", c.values.Arrow())
	}
	metadata := arrow.NewMetadata([]string{formatMetadata}, []string{c.valueType.String()})
	return array.NewRecordBatch(arrow.NewSchema(fields, &metadata), arrays, int64(c.length()))
}

func (c *columns) writeTo(file io.Writer) error {
	batch, buffered := c.batch(), bufio.NewWriterSize(file, 1<<16)
	writer, err := ipc.NewFileWriter(buffered, ipc.WithSchema(batch.Schema()))
	if err != nil {
		return err
	}
	return errors.Join(writer.Write(batch), writer.Close(), buffered.Flush())
}

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

func (disk) putSegment(s *Space, prefix string, write func(io.Writer) error) (e entry, _ error) {
	name, checksum := prefix+randomName(), crc32.New(castagnoli())
	unnamed := s.segmentPath(name)
	err := writeFile(unnamed, func(file *os.File) (err error) {
		if err = write(io.MultiWriter(file, checksum)); err == nil {
			e.bytes, err = file.Seek(0, io.SeekCurrent)
		}
		return err
	})
	if err != nil {
		return e, err
	}
	e.name = name + checksumSuffix(checksum.Sum32())
	if err := os.Rename(unnamed, s.segmentPath(e.name)); err != nil {
		return e, err
	}
	return e, syncFolder(filepath.Dir(unnamed))
}

func (disk) useSegment(s *Space, name string, use func(*os.File) error) error {
	return useFile(s.segmentPath(name), use)
}

func (disk) removeSegments(s *Space, names ...string) {
	for _, name := range names {
		_ = os.Remove(s.segmentPath(name))
	}
}

func checksumSuffix(checksum uint32) string { return fmt.Sprintf("-%08x", checksum) }

// open maps the segment. A damaged or missing one is forgotten.
func (s *segment) open() error {
	s.once.Do(func() {
		s.err = s.space.store.medium.useSegment(s.space, s.name, s.mapFile)
		if errors.Is(s.err, ErrLost) {
			if s.kept() {
				s.err = irreplaceable(s.space.segmentPath(s.name))
			} else if s.err = s.space.replace([]*segment{s}, nil); s.err == nil {
				s.err = ErrLost
			}
		}
	})
	return s.err
}

func (s *segment) mapFile(file *os.File) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil && size == 0 {
		err = ErrLost
	}
	if err == nil {
		s.mapped, err = syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_SHARED)
	}
	if err != nil {
		return err
	}
	if !strings.HasSuffix(s.name, checksumSuffix(crc32.Checksum(s.mapped, castagnoli()))) {
		s.unmap()
		return ErrLost
	}
	return s.readColumns()
}

func (s *segment) readColumns() error {
	reader, err := ipc.NewMappedFileReader(s.mapped)
	if err != nil {
		return err
	}
	batch, err := reader.RecordBatchAt(0)
	if err != nil {
		return err
	}
	text, _ := batch.Schema().Metadata().GetValue(formatMetadata)
	if s.valueType, err = format.Parse(text, nil); err != nil {
		return err
	}
	rows := int(batch.NumRows())
	for i, values := range batch.Columns() {
		flat := func(width int) []byte { return values.Data().Buffers()[1].Bytes()[:rows*width] }
		switch batch.ColumnName(i) {
		case "digest":
			s.digests = flat(digest.Size)
		case "blob":
			s.blobs = flat(1)
		case "key":
			s.keys = flat(digest.Size)
		case "index":
			s.index = arrow.Uint64Traits.CastFromBytes(flat(8))
		case "value":
			s.values, err = format.FromArrow(s.valueType, values)
		}
	}
	return err
}

func (s *segment) unmap() {
	if s.mapped != nil {
		_ = syscall.Munmap(s.mapped)
		s.mapped, s.columns = nil, columns{}
	}
}
