package web

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"

	"assay/internal/fault"
	"assay/internal/platform/catalogue"
)

// The script that sends files follows no redirect by itself, and says so with this header.
const uploadHeader = "X-Assay-Upload"

func (v *visit) multipart() bool {
	return strings.HasPrefix(v.r.Header.Get("Content-Type"), "multipart/form-data")
}

// readParts streams a form that has files. Its texts join the form, and each file goes to take, which may be
// nil, under the path that the browser gave it.
func (v *visit) readParts(take func(path string, content io.Reader) error) error {
	parts, err := v.r.MultipartReader()
	if err != nil {
		return nil // it came back from signing in again, without its files
	}
	for room := int64(mostFormBytes); ; {
		part, err := parts.NextPart()
		if err == io.EOF { // a wrapped one means that the form was cut short
			return nil
		} else if err != nil {
			return unreadableForm(err)
		}
		_, said, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		if path, isFile := said["filename"]; !isFile {
			text, err := io.ReadAll(io.LimitReader(part, room))
			if room -= int64(len(text)+len(said["name"])) + 64; err != nil || room <= 0 {
				return unreadableForm(err)
			}
			v.r.Form.Add(said["name"], string(text))
			v.r.PostForm.Add(said["name"], string(text))
		} else if path != "" && take != nil {
			if err := take(path, part); err != nil {
				return err
			}
		}
	}
}

// readFiles is readParts for files that fit in memory.
func (v *visit) readFiles() (catalogue.Files, error) {
	files := catalogue.Files{}
	return files, v.readParts(func(path string, content io.Reader) (err error) {
		if files[path], err = io.ReadAll(content); err != nil {
			return unreadableForm(err)
		}
		return nil
	})
}

func unreadableForm(err error) error {
	if over, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault.New(fault.Invalid, "the form is larger than %s", humanize.IBytes(uint64(over.Limit)))
	}
	return fault.New(fault.Invalid, "the form cannot be read").WithHint("send it again")
}
