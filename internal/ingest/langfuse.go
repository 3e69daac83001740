package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/langfuse"
	"github.com/assay/assay/internal/outbound"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

const (
	// langfuseOverlap is how far before the newest observation a repeated load starts, for those that came late.
	langfuseOverlap = 24 * time.Hour
	largestPage     = 1000
	largestOldPage  = 100
)

// langfusePages reads langfuse://[HOST][?from=T&to=T&…]. Other parameters are the API's own filters.
func (l *Loader) langfusePages(ctx context.Context, source string, yield func(object) bool) error {
	address, err := url.Parse(source)
	if err != nil {
		return errors.New("this is not a valid address")
	}
	account, err := l.Settings.LangfuseAccount()
	if err != nil {
		return err
	}
	if configured, _ := url.Parse(account.URL); address.Host != "" && (configured == nil || configured.Host != address.Host) {
		account.URL = "https://" + address.Host + strings.TrimRight(address.Path, "/")
		if host := address.Hostname(); host == "localhost" || net.ParseIP(host).IsLoopback() {
			account.URL = strings.Replace(account.URL, "https", "http", 1)
		}
	}
	query := address.Query()
	for given, parameter := range map[string]string{"from": "fromStartTime", "to": "toStartTime"} {
		if query.Has(given) {
			instant, err := bucket.ParseTime(query.Get(given), time.UTC)
			if err != nil {
				return fmt.Errorf("%s: %w", given, err)
			}
			query.Del(given)
			query.Set(parameter, instant.Format(time.RFC3339))
		}
	}
	note := &store.LoadedObject{Source: account.URL, Name: account.PublicKey + "?" + query.Encode()}
	var newest time.Time
	if !l.Again {
		loaded, err := l.Store.LoadedVersions(ctx, l.Agent, note.Source, note.Name)
		if err != nil {
			return err
		}
		newest, _ = time.Parse(time.RFC3339, loaded[note.Name])
		if from := newest.Add(-langfuseOverlap).Format(time.RFC3339); !newest.IsZero() && from > query.Get("fromStartTime") {
			query.Set("fromStartTime", from)
		}
	}
	number := 0
	stopped, err := langfuseObservations(ctx, langfuse.Client{Langfuse: account}, query, func(list rawjson.Value) bool {
		for observation := range list.Elements() {
			// A clock that is ahead must not hide what comes before its time.
			if start, err := time.Parse(time.RFC3339, observation.At("startTime").Text()); err == nil && start.After(newest) && start.Before(time.Now()) {
				newest = start
			}
		}
		number++
		return yield(inMemory(fmt.Sprintf("%s, page %d", ShownSource(source), number), []byte(list)))
	})
	note.Version = newest.UTC().Format(time.RFC3339)
	if err == nil && !stopped && !newest.IsZero() {
		yield(object{note: note})
	}
	return err
}

// langfuseObservations calls take with each page's list, and tells whether it asked to stop.
func langfuseObservations(ctx context.Context, l langfuse.Client, filters url.Values, take func(rawjson.Value) bool) (stopped bool, err error) {
	query := cloneQuery(filters)
	query.Set("fields", "core,basic,io,metadata,model,usage,prompt,trace_context")
	for limit := largestPage; ; {
		query.Set("limit", strconv.Itoa(limit))
		page, err := l.Call(ctx, http.MethodGet, "/v2/observations", query, nil)
		switch status, _ := errors.AsType[outbound.StatusError](err); {
		case (status.Code == http.StatusRequestEntityTooLarge || status.Code == http.StatusUnprocessableEntity) && limit > 1:
			limit = max(1, limit/4) // a reply has a limit of size too
			continue
		case status.Code == http.StatusNotFound && !query.Has("cursor"):
			return numberedObservations(ctx, l, filters, take)
		case err != nil:
			return false, err
		case !page.At("data").IsArray():
			return false, errors.New("the reply has no list of observations")
		}
		cursor := page.At("meta", "cursor").Text()
		stopped = !take(page.At("data"))
		if stopped || cursor == "" {
			return stopped, nil
		}
		if cursor == query.Get("cursor") {
			return false, errors.New("the server sent the same page twice")
		}
		query.Set("cursor", cursor)
	}
}

// numberedObservations reads a self-hosted version 3, whose observations leave the session to their trace.
func numberedObservations(ctx context.Context, l langfuse.Client, filters url.Values, take func(rawjson.Value) bool) (stopped bool, err error) {
	// A fixed end keeps new traffic from shifting the pages.
	until := cmp.Or(filters.Get("toStartTime"), time.Now().UTC().Format(time.RFC3339))
	traces := url.Values{"fields": {"core"}, "toTimestamp": {until}}
	if from, err := time.Parse(time.RFC3339, filters.Get("fromStartTime")); err == nil {
		traces.Set("fromTimestamp", from.Add(-monitors.LongestTrace).Format(time.RFC3339))
	}
	ofTrace := map[string][]rawjson.Member{}
	if _, err := numberedPages(ctx, l, "/traces", traces, func(list rawjson.Value) bool {
		for trace := range list.Elements() {
			own := func(key string) rawjson.Value { return rawjson.Value(strings.Clone(string(trace.At(key)))) }
			ofTrace[own("id").Text()] = []rawjson.Member{{Key: "sessionId", Value: own("sessionId")}, {Key: "userId", Value: own("userId")}, {Key: "traceName", Value: own("name")}}
		}
		return true
	}); err != nil {
		return false, err
	}
	query := cloneQuery(filters)
	query.Set("toStartTime", until)
	return numberedPages(ctx, l, "/observations", query, func(list rawjson.Value) bool {
		var joined []rawjson.Value
		for observation := range list.Elements() {
			object := observation.Object()
			for _, member := range ofTrace[object.Get("traceId").Text()] {
				object.Add(member.Key, member.Value)
			}
			joined = append(joined, object.Value())
		}
		return take(rawjson.Array(joined))
	})
}

func numberedPages(ctx context.Context, l langfuse.Client, path string, query url.Values, take func(rawjson.Value) bool) (stopped bool, err error) {
	query.Set("limit", strconv.Itoa(largestOldPage))
	for number := 1; ; number++ {
		query.Set("page", strconv.Itoa(number))
		page, err := l.Call(ctx, http.MethodGet, path, query, nil)
		if err != nil {
			return false, err
		}
		last, _ := strconv.Atoi(page.At("meta", "totalPages").Text())
		stopped = !take(page.At("data"))
		if stopped || number >= last {
			return stopped, nil
		}
	}
}

func cloneQuery(query url.Values) url.Values { return url.Values(http.Header(query).Clone()) }
