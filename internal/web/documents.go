package web

import (
	"bytes"
	"encoding/json"

	"github.com/goccy/go-yaml"

	"assay/internal/fault"
)

// readYAML reads a field that holds what REST takes as JSON, and the command line as a file.
func (v *visit) readYAML(name string, into any) error {
	text, err := yaml.YAMLToJSON([]byte(v.text(name)))
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(into)
	}
	if err != nil {
		return fault.New(fault.Invalid, "the text cannot be read").WithDetail(err.Error())
	}
	return nil
}

func yamlOf(value any) string {
	text, _ := json.Marshal(value)
	text, _ = yaml.JSONToYAML(text)
	return string(text)
}

// attachUnless sends a file, unless there was an error in making it.
func (v *visit) attachUnless(err error, name string, content []byte) error {
	if err != nil {
		return err
	}
	return v.attach(name, content)
}

// origin is the server's address as this visitor has it, for links that are passed on.
func (v *visit) origin() string {
	if v.Secure || v.r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + v.r.Host
	}
	return "http://" + v.r.Host
}
