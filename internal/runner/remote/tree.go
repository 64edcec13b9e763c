package remote

import (
	"archive/tar"
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"assay/internal/runner/frame"
)

const partBytes = 1 << 20

// archive writes a file or a folder under its own name, always as the same bytes, and gives their digest.
func archive(to io.Writer, path string) (sum string, _ error) {
	hash := sha256.New()
	out := tar.NewWriter(io.MultiWriter(to, hash))
	err := filepath.Walk(path, func(each string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(filepath.Dir(path), each)
		if info.IsDir() {
			return out.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeDir})
		} else if target, err := os.Readlink(each); err == nil {
			return out.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target})
		}
		file, err := os.Open(each)
		if err != nil {
			return err
		}
		defer file.Close()
		if err = out.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeReg, Size: info.Size(), Mode: int64(info.Mode() & 0o700)}); err == nil {
			_, err = io.Copy(out, file)
		}
		return err
	})
	err = cmp.Or(err, out.Close())
	return hex.EncodeToString(hash.Sum(nil)), err
}

// extract writes nothing outside folder, and no more than most bytes.
func extract(from io.Reader, folder string, most int64) (size int64, _ error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	for in := tar.NewReader(from); err == nil; {
		var header *tar.Header
		if header, err = in.Next(); errors.Is(err, io.EOF) {
			return size, nil
		} else if err != nil {
			break
		} else if header.Size > most-size {
			return size, frame.ErrTooLarge
		}
		switch size += header.Size; header.Typeflag {
		case tar.TypeDir:
			err = root.Mkdir(header.Name, 0o700)
		case tar.TypeSymlink:
			err = root.Symlink(header.Linkname, header.Name)
		default:
			var file *os.File
			if file, err = root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(header.Mode&0o700)); err == nil {
				_, err = io.Copy(file, in)
				err = cmp.Or(err, file.Close())
			}
		}
	}
	return size, err
}

type partWriter struct{ *link }

func (w partWriter) Write(data []byte) (int, error) {
	return len(data), w.send(&message{Part: true}, data)
}

func (l *link) sendTree(path string) error {
	out := bufio.NewWriterSize(partWriter{l}, partBytes)
	sum, err := archive(out, path)
	if err = cmp.Or(err, out.Flush()); err != nil {
		return err
	}
	return l.send(&message{Sum: sum})
}

// A partReader reads a tree's parts. What a process prints meanwhile goes to aside.
type partReader struct {
	*link
	aside func(*message) bool
	left  []byte
	sum   string
}

func (r *partReader) Read(into []byte) (int, error) {
	for len(r.left) == 0 {
		if r.sum != "" {
			return 0, io.EOF
		}
		m, buffers, err := r.receive()
		switch {
		case err != nil:
			return 0, err
		case m.Part && len(buffers) == 1:
			r.left = buffers[0]
		case m.Sum != "":
			r.sum = m.Sum
		case r.aside == nil || !r.aside(m):
			return 0, gone(frame.ErrMalformed)
		}
	}
	count := copy(into, r.left)
	r.left = r.left[count:]
	return count, nil
}

// A tree is a file or a folder that has arrived.
type tree struct {
	path, sum string
	size      int64
}

// receiveTree puts a tree into a new folder.
func (l *link) receiveTree(folder string, most int64, aside func(*message) bool) (got tree, err error) {
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o700)); err != nil {
		return got, err
	}
	parts, hash := &partReader{link: l, aside: aside}, sha256.New()
	in := io.TeeReader(parts, hash)
	if got.size, err = extract(in, folder, most); err == nil {
		_, err = io.Copy(io.Discard, in)
	}
	if err != nil {
		return got, err
	}
	entries, err := os.ReadDir(folder)
	if got.sum = hex.EncodeToString(hash.Sum(nil)); len(entries) != 1 || got.sum != parts.sum {
		return got, cmp.Or(err, gone(errors.New("a file was damaged on its way")))
	}
	got.path = filepath.Join(folder, entries[0].Name())
	return got, nil
}
