package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/scheduler"
	"github.com/assay/assay/internal/server"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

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
	schedules := scheduler.New(scheduler.Options{Project: p, Service: a.service, Workers: workers})
	defer schedules.Close()
	a.scrub = func(text string) string { return schedules.Project().Mask(text) }
	// A warehouse that goes away later is waited for; one that is wrong from the start should be noticed now.
	if err := schedules.With(ctx, func(*service.Session) error { return nil }); err != nil {
		return err
	}
	for _, problem := range p.Problems() {
		a.log.Warn(problem.String() + " (this monitor does not run)")
	}

	httpServer := &http.Server{
		Handler:           server.New(server.Options{Service: a.service, Scheduler: schedules, Token: token}),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	a.notef("listening on http://%s with %s", listener.Addr(), count(len(p.Monitors), "monitor"))
	err = serveUntil(ctx, httpServer, listener, schedules)
	schedules.Close()
	a.log.Info("stopped")
	return err
}

// serveUntil lets the requests in hand finish once ctx ends.
func serveUntil(ctx context.Context, server *http.Server, listener net.Listener, schedules *scheduler.Scheduler) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	schedules.Run(ctx)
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
