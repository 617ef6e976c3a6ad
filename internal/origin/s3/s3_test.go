package s3_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/origin/origintest"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/origin/s3"
)

// failingReader has zeros up to an offset, and then fails.
type failingReader struct{ limit int64 }

func (r failingReader) ReadAt(buffer []byte, offset int64) (int, error) {
	if offset >= r.limit {
		return 0, errors.New("the disk has failed")
	}
	clear(buffer)
	return len(buffer), nil
}

func TestS3(t *testing.T) {
	server := origintest.StartS3(t, "bucket")
	t.Cleanup(s3.ForgetClients)
	for _, variable := range server.ListVariables() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	origintest.TestContract(t, origintest.Directory{
		Location: "s3://bucket",
		Write:    func(texts map[string]string) { server.WriteObjects("s3://bucket/", texts) },
		Read: func(subdirectory string) map[string]string {
			return server.ReadObjects("s3://bucket/" + subdirectory + "/")
		},
	})
	assertObjects := func(t *testing.T, prefix string, expected map[string]string) {
		t.Helper()
		if actual := server.ReadObjects(prefix); !cmp.Equal(expected, actual) {
			t.Errorf("%s has %.100q, expected %.100q", prefix, actual, expected)
		}
	}
	move := func(t *testing.T, location, destination string) {
		t.Helper()
		object, err := registry.Stat(t.Context(), location)
		if err == nil {
			err = registry.Move(t.Context(), object, destination)
		}
		if err != nil {
			t.Fatal(err)
		}
	}

	t.Run("a move that was interrupted after its copy is completed", func(t *testing.T) {
		server.WriteObjects("s3://bucket/resume/", map[string]string{"a.csv": "text", "done/a.csv": "text"})
		move(t, "s3://bucket/resume/a.csv", "s3://bucket/resume/done/a.csv")
		assertObjects(t, "s3://bucket/resume/", map[string]string{"done/a.csv": "text"})
	})

	t.Run("a large object is written whole or not at all", func(t *testing.T) {
		const partBytes = 5 << 20
		s3.SetPartBytes(t, partBytes)
		text := strings.Repeat("0123456", 2*partBytes/7+10)
		if err := s3.Upload(t.Context(), "s3://bucket/large/a.csv", strings.NewReader(text), int64(len(text))); err != nil {
			t.Fatal(err)
		}
		for _, size := range []int64{partBytes, 2 * partBytes} {
			if s3.Upload(t.Context(), "s3://bucket/large/a.csv", failingReader{size - partBytes/2}, size) == nil {
				t.Errorf("an upload of %d bytes succeeds although they cannot be read", size)
			}
		}
		move(t, "s3://bucket/large/a.csv", "s3://bucket/large/done/a.csv")
		assertObjects(t, "s3://bucket/large/", map[string]string{"done/a.csv": text})
	})

	t.Run("a refusal is no empty listing", func(t *testing.T) {
		t.Setenv("AWS_ACCESS_KEY_ID_OTHER_KEY", origintest.S3KeyID)
		t.Setenv("AWS_SECRET_ACCESS_KEY_OTHER_KEY", "wrong-secret")
		listing, err := registry.ListFiles(t.Context(), []string{"s3://missing/in/", "s3://other-key/in/", "s3://bucket/empty/", "s3://bucket/empty"}, nil)
		var causes []string
		for _, failure := range listing.Failures {
			causes = append(causes, failure.Path+" "+failure.Cause)
		}
		expected := []string{"s3://missing/in/ the bucket does not exist",
			"s3://other-key/in/ the server answered 403 SignatureDoesNotMatch; check the worker's AWS credentials and their permissions"}
		if diff := cmp.Diff(expected, causes); diff != "" || err != nil {
			t.Errorf("%v (-expected +actual):\n%s", err, diff)
		}
	})
}

func TestForbiddenKeyIsMissingUnlessItIsListed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = io.WriteString(w, "<ListBucketResult><Contents><Key>in/a.csv</Key></Contents></ListBucketResult>")
	}))
	defer server.Close()
	t.Cleanup(s3.ForgetClients)
	for name, value := range map[string]string{"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL_MOCK": server.URL, "AWS_ACCESS_KEY_ID_MOCK": "key", "AWS_SECRET_ACCESS_KEY_MOCK": "secret"} {
		t.Setenv(name, value)
	}
	if exists, err := registry.Exists(t.Context(), "s3://mock/in/a"); exists || err != nil {
		t.Errorf("a key that is not listed gives %t and the error %v", exists, err)
	}
	if _, err := registry.Exists(t.Context(), "s3://mock/in/a.csv"); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("a key that is listed gives the error %v", err)
	}
}
