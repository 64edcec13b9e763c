// Package buckettest lets a Go test run on S3 as well as on a folder.
package buckettest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"testing"

	"assay/internal/bucket"
)

// Fresh gives the address of an empty storage of each kind. There is S3 among them only if ASSAY_TEST_S3
// names a bucket, as `python tests/s3.py go test …` does.
func Fresh(t testing.TB) map[string]string {
	t.Helper()
	addresses := map[string]string{"folder": (&url.URL{Scheme: "file", Path: t.TempDir()}).String()}
	if given := os.Getenv("ASSAY_TEST_S3"); given != "" {
		address, err := url.Parse(given)
		if err != nil {
			t.Fatal(err)
		}
		addresses["s3"] = address.JoinPath(rand.Text()).String()
	}
	return addresses
}

// Claimed opens a storage, and marks it.
func Claimed(t testing.TB, address string) *bucket.Bucket {
	t.Helper()
	b, err := bucket.Open(address)
	if err == nil {
		b.Mark = func(context.Context) (string, error) { return "test", nil }
		err = b.Claim(t.Context(), "test", false)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}
