package notify

import (
	"context"
	"errors"
	"time"

	"github.com/assay/assay/monitors"
)

// channel is one kind of service. Order, retries and secrecy are handled around it.
type channel interface {
	send(ctx context.Context, m *Message) error
	// probe checks what it can without telling anyone, and says what that was.
	probe(ctx context.Context) (checked string, err error)
}

func open(settings *monitors.Settings, name string) (channel, error) {
	c, err := settings.Channel(name)
	if err != nil {
		return nil, err
	}
	return map[string]channel{
		monitors.ChannelSlack: slack{c}, monitors.ChannelTeams: teams{c}, monitors.ChannelPagerDuty: pagerDuty{c},
		monitors.ChannelWebhook: webhook{c}, monitors.ChannelEmail: email{c},
	}[c.Type], nil
}

// answer is a service's own word on a message that it did not simply accept.
// Any other error from a channel is an outage.
type answer struct {
	text string
	// refused is set when trying again soon will not help, and gone when nothing will.
	refused, gone bool
	// partly is set when some recipients did get the message.
	partly bool
	// pause is how long the service asked to be left alone.
	pause time.Duration
}

func (a answer) Error() string { return a.text }

// attemptTimeout bounds one exchange with a service.
const attemptTimeout = 10 * time.Second

// Send delivers a message with no outbox behind it. Its error holds no secret.
func Send(ctx context.Context, settings *monitors.Settings, name string, m *Message) error {
	c, err := open(settings, name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendWindow)
	defer cancel()
	err = sendPatiently(ctx, c, m)
	if said, _ := errors.AsType[answer](err); err == nil || said.partly {
		return nil
	}
	return errors.New(settings.Scrub(err.Error()))
}

// sendPatiently rides out a hiccup or a short pause, within its context's deadline.
func sendPatiently(ctx context.Context, c channel, m *Message) error {
	const tries = 3
	deadline, _ := ctx.Deadline()
	for try, wait := 1, 200*time.Millisecond; ; try, wait = try+1, 4*wait {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := c.send(attempt, m)
		timedOut := attempt.Err() != nil
		cancel()
		said, _ := errors.AsType[answer](err)
		wait = max(wait, said.pause)
		if err == nil || said.refused || said.partly || timedOut || try == tries || time.Until(deadline) < wait+attemptTimeout {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(wait):
		}
	}
}

// Probe checks a channel as far as can be done without telling anyone, and
// says how far that was. Its error holds no secret.
func Probe(ctx context.Context, settings *monitors.Settings, name string) (checked string, err error) {
	c, err := open(settings, name)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	checked, err = c.probe(ctx)
	if err != nil {
		return "", errors.New(settings.Scrub(err.Error()))
	}
	return checked, nil
}
