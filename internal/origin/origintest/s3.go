package origintest

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

// The credentials of the S3 server.
const (
	S3KeyID  = "waybilltestkey"
	S3Secret = "s3-secret-access-key"
)

// S3 is SeaweedFS, behind a Proxy. It checks signatures, and honours If-Match.
type S3 struct {
	*Proxy
	t      testing.TB
	client *s3.Client
}

// StartS3 serves an empty bucket until the test ends.
func StartS3(t testing.TB, bucket string) *S3 {
	t.Helper()
	ports, directory := findFreePorts(t, 8), t.TempDir()
	address := "127.0.0.1:" + ports[0]
	s := &S3{t: t, Proxy: StartProxy(t, address), client: s3.New(s3.Options{Region: "us-east-1", BaseEndpoint: new("http://" + address), UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(S3KeyID, S3Secret, "")})}
	identities := `{"identities": [{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": "` + S3KeyID + `", "secretKey": "` + S3Secret + `"}]}]}`
	args := []string{"server", "-dir=" + directory, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=32",
		"-master.electionTimeout=200ms", "-master.heartbeatInterval=50ms", "-s3", "-s3.port.iceberg=0", "-s3.config=" + writeTemporaryFile(t, []byte(identities)),
		"-s3.localSocket=" + filepath.Join(directory, "s3.sock"), "-filer.localSocket=" + filepath.Join(directory, "filer.sock")}
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+service+".port="+ports[2*i], "-"+service+".port.grpc="+ports[2*i+1])
		// The server has no flag for this socket's path.
		t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + service + "-grpc-" + ports[2*i+1] + ".sock") })
	}
	// The master grants the first volume of a bucket at once, and fails writes for ten seconds while it adds more.
	startServer(t, []string{"WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}, func(ctx context.Context) error {
		_, _ = s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &bucket}) // an earlier call may have created it
		for range 3 {
			if _, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: new("probe"), Body: strings.NewReader("probe")}); err != nil {
				return err
			}
		}
		_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &bucket, Key: new("probe")})
		return err
	}, "weed", args...)
	return s
}

// ListVariables returns the SDK's standard settings for this server. They keep it from any other source of credentials.
func (s *S3) ListVariables() []string {
	return []string{"AWS_ENDPOINT_URL=http://" + s.Address, "AWS_ENDPOINT_URL_S3=http://" + s.Address, "AWS_ACCESS_KEY_ID=" + S3KeyID, "AWS_SECRET_ACCESS_KEY=" + S3Secret,
		"AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=/dev/null", "AWS_SHARED_CREDENTIALS_FILE=/dev/null"}
}

func splitURL(url string) (bucket, key *string) {
	bucketName, keyName, _ := strings.Cut(strings.TrimPrefix(url, "s3://"), "/")
	return &bucketName, &keyName
}

// WriteObjects stores each text at its key below the URL prefix.
func (s *S3) WriteObjects(prefix string, texts map[string]string) {
	s.t.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for name, text := range texts {
		group.Go(func() error {
			bucket, key := splitURL(prefix + name)
			_, err := s.client.PutObject(context.Background(), &s3.PutObjectInput{Bucket: bucket, Key: key, Body: strings.NewReader(text)})
			return err
		})
	}
	requireNoError(s.t, group.Wait())
}

// ListKeys returns the keys below the URL prefix, without it.
func (s *S3) ListKeys(prefix string) (names []string) {
	s.t.Helper()
	bucket, key := splitURL(prefix)
	for pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: bucket, Prefix: key}); pages.HasMorePages(); {
		page, err := pages.NextPage(context.Background())
		requireNoError(s.t, err)
		for _, item := range page.Contents {
			if name := strings.TrimPrefix(aws.ToString(item.Key), *key); !strings.HasSuffix(name, "/") {
				names = append(names, name)
			}
		}
	}
	return names
}

// ReadObjects is the inverse of WriteObjects.
func (s *S3) ReadObjects(prefix string) map[string]string {
	s.t.Helper()
	texts := map[string]string{}
	for _, name := range s.ListKeys(prefix) {
		bucket, key := splitURL(prefix + name)
		response, err := s.client.GetObject(context.Background(), &s3.GetObjectInput{Bucket: bucket, Key: key})
		requireNoError(s.t, err)
		text, err := io.ReadAll(response.Body)
		requireNoError(s.t, cmp.Or(err, response.Body.Close()))
		texts[name] = string(text)
	}
	return texts
}
