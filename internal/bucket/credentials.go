package bucket

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"assay/internal/fault"
)

// takeVariables removes the credentials from the environment, so that no child process inherits them.
var takeVariables = sync.OnceValue(func() (values [3]string) {
	for i, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"} {
		values[i] = os.Getenv(name)
		_ = os.Unsetenv(name)
	}
	return values
})

func credentialsFile() string {
	home, _ := os.UserHomeDir()
	path, _ := filepath.Abs(cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials")))
	return path
}

// staticCredentials reads the file itself, since the client's reader may also run a program or ask a service.
func staticCredentials() (*credentials.Credentials, error) {
	values, profile := takeVariables(), cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	if values[0]+values[1] == "" {
		if file, err := ini.Load(credentialsFile()); err == nil { // err would quote a line
			for i, name := range []string{"aws_access_key_id", "aws_secret_access_key", "aws_session_token"} {
				values[i] = file.Section(profile).Key(name).String()
			}
		}
	}
	if values[0] == "" || values[1] == "" {
		return nil, fault.New(fault.Invalid, "there are no credentials for S3").
			WithHint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or write both in lower case under [%s] in %s", profile, credentialsFile())
	}
	return credentials.NewStaticV4(values[0], values[1], values[2]), nil
}
