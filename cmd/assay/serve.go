package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/ingest"
	"github.com/assay/assay/internal/scheduler"
	"github.com/assay/assay/internal/server"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
)

func init() { commands = append(commands, serveCommand) }

// requestGrace is how long requests in hand have to finish once the server is told to stop.
const requestGrace = 5 * time.Second

func serveCommand(a *app) *cobra.Command {
	var address string
	var workers int
	cmd := &cobra.Command{
		Use: "serve", GroupID: groupMonitor, Args: cobra.NoArgs,
		Short: "Run the schedules, and serve the pages, the API and the OTLP receiver",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if workers < 1 {
				return usageErrorf("--workers must be at least 1")
			}
			p, err := a.project()
			if err != nil {
				return err
			}
			return a.serve(cmd.Context(), p, cmp.Or(address, p.Settings.Server.Listen, monitors.DefaultListen), workers)
		},
	}
	cmd.Flags().StringVar(&address, "listen", "", "the `address` to listen on (default "+monitors.DefaultListen+"); any but loopback needs a token")
	cmd.Flags().IntVar(&workers, "workers", scheduler.DefaultWorkers, "how many monitors to run at once")
	return cmd
}

func (a *app) serve(ctx context.Context, p *config.Project, address string, workers int) error {
	if err := p.Settings.Unset("server.token"); err != nil {
		return err
	}
	token := cmp.Or(p.Settings.Server.Token, strings.TrimSpace(os.Getenv("ASSAY_TOKEN")))
	listener, err := listen(ctx, address, token)
	if err != nil {
		return err
	}
	defer listener.Close()
	logLine := func(line string) { a.logf("%s %s", time.Now().UTC().Format(time.RFC3339), line) }
	service := scheduler.New(scheduler.Options{Project: p, Open: a.openStore, Scoring: a.engine(), Workers: workers, Log: logLine})
	defer service.Close()
	a.scrub = func(text string) string { return service.Project().Mask(text) }
	// A warehouse that goes away later is waited for; one that is wrong from the start should be noticed now.
	if err := service.With(ctx, func(*runner.Runner) error { return nil }); err != nil {
		return err
	}
	for _, problem := range p.Problems() {
		logLine(problem.String() + " (this monitor does not run)")
	}
	receiver := ingest.NewReceiver(func(ctx context.Context, use func(*store.Store) error) error {
		return service.With(ctx, func(r *runner.Runner) error { return use(r.Store) })
	}, func(err error) { logLine("receiver: " + err.Error()) })
	server := &http.Server{
		Handler:           server.New(server.Options{Service: service, Token: token, Receiver: receiver}),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: log.New(a.stderr, "", 0),
	}
	logLine(fmt.Sprintf("listening on http://%s with %s", listener.Addr(), count(len(p.Monitors), "monitor")))
	err = serveUntil(ctx, server, listener, service)
	service.Close()
	logLine("stopped")
	return err
}

// serveUntil lets the requests in hand finish once ctx ends.
func serveUntil(ctx context.Context, server *http.Server, listener net.Listener, service *scheduler.Service) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	service.Run(ctx)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		server.Close()
	}
	return group.Wait()
}

func listen(ctx context.Context, address, token string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, usageErrorf("cannot listen on %q; give a host and a port, as in %s", address, monitors.DefaultListen)
	}
	if token == "" && !monitors.IsLoopback(host) {
		return nil, usageErrorf("other machines could reach %s, so it needs a token: set `token` under [server], or ASSAY_TOKEN", address)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}
