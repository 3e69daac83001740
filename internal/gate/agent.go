package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"github.com/assay/assay/internal/outbound"
)

const (
	// largestReply is the most that an agent may answer to one case, in bytes.
	largestReply = 8 << 20
	// mostFailures is how many cases may fail before the rest are not tried.
	mostFailures = 5
	excerptBytes = 500
)

var errTooLarge = fmt.Errorf("the reply is larger than the limit of %d MB", largestReply>>20)

// Agent answers one case, which it is given as JSON.
type Agent func(ctx context.Context, request []byte) (reply []byte, err error)

// Command is an agent that the shell starts for each case, with the case on its standard input.
func Command(line string) Agent {
	return func(ctx context.Context, request []byte) ([]byte, error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		stdout := &boundedBuffer{full: stop}
		stderr := &tailBuffer{}
		cmd := shell(ctx, line)
		cmd.Stdin = bytes.NewReader(request)
		cmd.Stdout = stdout
		cmd.Stderr = stderr
		cmd.WaitDelay = time.Second // a child left in the background may hold the pipes open
		switch err := cmd.Run(); {
		case stdout.overflowed:
			return nil, errTooLarge
		case err != nil && !errors.Is(err, exec.ErrWaitDelay):
			return nil, withDetail(err, stderr.tail)
		}
		return stdout.text, nil
	}
}

type boundedBuffer struct {
	text       []byte
	overflowed bool
	full       func()
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	b.overflowed = len(b.text)+len(p) > largestReply
	if b.overflowed {
		b.full()
		return 0, errTooLarge
	}
	b.text = append(b.text, p...)
	return len(p), nil
}

type tailBuffer struct{ tail []byte }

func (b *tailBuffer) Write(p []byte) (int, error) {
	b.tail = append(b.tail, p...)
	b.tail = b.tail[max(0, len(b.tail)-excerptBytes):]
	return len(p), nil
}

func withDetail(err error, detail []byte) error {
	if text := strings.TrimSpace(strings.ToValidUTF8(string(detail), "")); text != "" {
		return fmt.Errorf("%w: %s", err, text)
	}
	return err
}

// Endpoint is an agent to which each case is posted.
func Endpoint(address string, header http.Header) Agent {
	client := outbound.NewClient(MostConcurrent)
	return func(ctx context.Context, request []byte) ([]byte, error) {
		post, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(request))
		if err != nil {
			return nil, outbound.WithoutURL(err)
		}
		post.Header.Set("Content-Type", "application/json")
		maps.Copy(post.Header, header)
		response, err := client.Do(post)
		if err != nil {
			return nil, outbound.WithoutURL(err)
		}
		defer response.Body.Close()
		reply, err := io.ReadAll(io.LimitReader(response.Body, largestReply+1))
		switch {
		case response.StatusCode/100 != 2:
			return nil, withDetail(errors.New(response.Status), reply[:min(len(reply), excerptBytes)])
		case len(reply) > largestReply:
			return nil, errTooLarge
		}
		return reply, err
	}
}
