// Package s3 is the origin of s3://bucket/key, for Amazon S3 and compatible servers.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/origin"
)

// clientLifetime is how long a client is reused, after which the configuration files are read again.
const clientLifetime = 5 * time.Minute

// clients has a *s3.Client for each bucket.
var clients sync.Map

// target is a key, with the client for its bucket.
type target struct {
	client      *s3.Client
	bucket, key *string
}

func resolveTarget(ctx context.Context, location string) (target, error) {
	address := origin.ParseAddress(location)
	client, isCached := clients.Load(address.Host)
	if !isCached {
		var err error
		if client, err = newClient(ctx, address); err != nil {
			return target{}, fault.NonRetryable("the AWS configuration is invalid: %v", err)
		}
		clients.Store(address.Host, client)
		time.AfterFunc(clientLifetime, func() { clients.Delete(address.Host) })
	}
	return target{client.(*s3.Client), &address.Host, new(strings.TrimPrefix(address.Path, "/"))}, nil
}

// newClient uses the SDK's standard settings, overridden by the bucket's own variables.
func newClient(ctx context.Context, address origin.Address) (*s3.Client, error) {
	getSetting := func(name string) string {
		value, _ := address.LookupHostSetting(name)
		return value
	}
	options := []func(*config.LoadOptions) error{config.WithLogger(logging.Nop{}), config.WithDefaultRegion("us-east-1"),
		config.WithRegion(getSetting("AWS_REGION")), config.WithSharedConfigProfile(getSetting("AWS_PROFILE"))}
	if keyID := getSetting("AWS_ACCESS_KEY_ID"); keyID != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(keyID, getSetting("AWS_SECRET_ACCESS_KEY"), getSetting("AWS_SESSION_TOKEN"))))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	}
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		if endpoint, isSet := address.LookupHostSetting("AWS_ENDPOINT_URL"); isSet {
			if o.BaseEndpoint = nil; endpoint != "" {
				o.BaseEndpoint = &endpoint
			}
		}
		// The callers retry.
		o.RetryMaxAttempts = 1
		// Many compatible servers have no host name per bucket, and no trailing checksums.
		if o.BaseEndpoint != nil {
			o.UsePathStyle, o.RequestChecksumCalculation = true, aws.RequestChecksumCalculationWhenRequired
		}
	}), nil
}

// translateError converts an error of the SDK. A response's message is left out, since it may quote the request.
func translateError(err error) error {
	response, hasResponse := errors.AsType[*awshttp.ResponseError](err)
	refusal, isRefusal := errors.AsType[smithy.APIError](err)
	requestError, isNetworkError := errors.AsType[*url.Error](err)
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "get credentials"):
		_, cause, _ := strings.Cut(err.Error(), "get credentials: ")
		return fault.NonRetryable("the worker has no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (%s)", cause)
	case isNetworkError:
		return requestError.Err
	case !hasResponse || !isRefusal:
		return err
	case refusal.ErrorCode() == "NoSuchBucket":
		return fault.NonRetryable("the bucket does not exist")
	case response.HTTPStatusCode() == http.StatusNotFound:
		return fs.ErrNotExist
	case response.HTTPStatusCode() == http.StatusPreconditionFailed:
		return origin.ErrChanged
	}
	status := response.HTTPStatusCode()
	answer := fmt.Sprintf("the server answered %d %s", status, cmp.Or(refusal.ErrorCode(), http.StatusText(status)))
	switch region := response.Response.Header.Get("X-Amz-Bucket-Region"); {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusConflict, refusal.ErrorCode() == "RequestTimeout":
		return errors.New(answer)
	case status == http.StatusForbidden:
		answer += "; check the worker's AWS credentials and their permissions"
	case region != "":
		answer += fmt.Sprintf("; the bucket is in the region %q, so check AWS_REGION", region)
	}
	return fault.NonRetryable("%s", answer)
}
