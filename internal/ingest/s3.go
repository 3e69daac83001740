package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/assay/assay/internal/outbound"
	"github.com/assay/assay/internal/store"
)

const smallObject = 4 << 20

// s3Objects lists the objects at or under a key that are new or changed. It
// lists them all each time, since exporters' names do not sort by time.
func (l *Loader) s3Objects(ctx context.Context, source string, yield func(object) bool) error {
	bucket, key, _ := strings.Cut(source[len("s3://"):], "/")
	prefix, _, isPattern := strings.Cut(key, "*")
	client, err := s3Client(ctx)
	if err != nil {
		return err
	}
	loaded := map[string]string{}
	if !l.Again {
		loaded, err = l.Store.LoadedVersions(ctx, l.Agent, "s3://"+bucket, prefix)
		if err != nil {
			return err
		}
	}
	found := false
	for pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("list the bucket: %w", err)
		}
		for _, entry := range page.Contents {
			name := aws.ToString(entry.Key)
			wanted := name == key || key == "" || strings.HasPrefix(name, strings.TrimSuffix(key, "/")+"/")
			if isPattern {
				wanted, _ = path.Match(key, name)
			}
			switch {
			case !wanted || strings.HasSuffix(name, "/"):
			case name != key && !isData(name):
				l.summary.Ignored++
			case loaded[name] == versionOf(entry):
				found = true
				l.summary.Unchanged++
			default:
				found = true
				if !yield(s3Object(client, bucket, entry)) {
					return nil
				}
			}
		}
	}
	if !found {
		return errors.New("no object has this key, or lies under it")
	}
	return nil
}

func versionOf(entry types.Object) string {
	return fmt.Sprintf("%s %d", aws.ToString(entry.ETag), aws.ToInt64(entry.Size))
}

func s3Object(client *s3.Client, bucket string, entry types.Object) object {
	return object{
		name: "s3://" + bucket + "/" + *entry.Key, small: aws.ToInt64(entry.Size) <= smallObject,
		note: &store.LoadedObject{Source: "s3://" + bucket, Name: *entry.Key, Version: versionOf(entry)},
		open: func(ctx context.Context) (io.ReadCloser, error) {
			return outbound.Watched(ctx, func(ctx context.Context) (io.ReadCloser, error) {
				got, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: entry.Key})
				if err != nil {
					return nil, err
				}
				return got.Body, nil
			})
		},
	}
}

// s3Client takes its keys, region and endpoint from where the AWS tools do.
func s3Client(ctx context.Context) (*s3.Client, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return nil, err
	}
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil // other servers seldom have a host name for each bucket
		o.DisableLogOutputChecksumValidationSkipped = true
	}), nil
}
