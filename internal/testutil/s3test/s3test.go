// Package s3test runs an S3 server for tests and benchmarks.
package s3test

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/assay/assay/internal/testutil/testenv"
)

// Start starts SeaweedFS on loopback, points the AWS variables at it alone, and returns a way to put objects in the bucket "traces".
func Start(t testing.TB) (put func(key, content string)) {
	testenv.SkipIfShort(t, "starts an S3 server")
	t.Setenv("PATH", filepath.Join(cmp.Or(os.Getenv("ASSAY_TOOLS"), "/usr/local"), "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	weed, err := exec.LookPath("weed")
	if err != nil {
		testenv.Missing(t, "SeaweedFS (weed)")
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(`{"identities":[{"name":"test","credentials":[{"accessKey":"test","secretKey":"test-secret"}],"actions":["Admin"]}]}`), 0o600))
	arguments := []string{
		"server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-dir=.", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-master.volumeSizeLimitMB=16", "-volume.minFreeSpace=0", "-master.electionTimeout=200ms",
	}
	var listeners []net.Listener
	for _, flag := range []string{"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		listeners = append(listeners, listener)
		arguments = append(arguments, fmt.Sprintf("-%s=%d", flag, listener.Addr().(*net.TCPAddr).Port))
	}
	for _, listener := range listeners {
		listener.Close()
	}
	server := exec.Command(weed, arguments...)
	server.Dir = dir
	server.Env = []string{"HOME=" + dir, "TMPDIR=" + dir}
	check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL_S3": "http://" + listeners[0].Addr().String(), "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret",
		"AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	settings, err := config.LoadDefaultConfig(t.Context(), config.WithDefaultRegion("us-east-1"))
	check(t, err)
	client := s3.NewFromConfig(settings, func(o *s3.Options) { o.UsePathStyle = true })
	eventually := func(try func() error) {
		for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(100 * time.Millisecond) {
			if err := try(); err == nil || time.Now().After(deadline) {
				check(t, err)
				return
			}
		}
	}
	eventually(func() error {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("traces")}, func(o *s3.Options) { o.RetryMaxAttempts = 1 })
		return err
	})
	return func(key, content string) {
		eventually(func() error {
			_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("traces"), Key: &key, Body: strings.NewReader(content)})
			return err
		})
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
