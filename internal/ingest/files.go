package ingest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// objects lists what a source holds. A source that cannot be listed is an object that cannot be opened.
func (l *Loader) objects(ctx context.Context, source string) iter.Seq[object] {
	scheme, _, remote := strings.Cut(source, "://")
	return func(yield func(object) bool) {
		var err error
		scheme = strings.ToLower(scheme)
		switch {
		case source == "-":
			yield(object{name: "stdin", open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(l.Stdin), nil }})
		case !remote:
			err = l.files(source, yield)
		case scheme == "s3":
			err = l.s3Objects(ctx, source, yield)
		case scheme == "https" || scheme == "http":
			err = l.webPages(ctx, source, yield)
		case scheme == "langfuse":
			err = l.langfusePages(ctx, source, yield)
		default:
			err = errors.New("this kind of address cannot be read; use a path, s3://, https:// or langfuse://")
		}
		if err != nil {
			yield(broken(ShownSource(source), err))
		}
	}
}

// ShownSource is a source without a URL's user and query, where keys are often put.
func ShownSource(source string) string {
	scheme, rest, remote := strings.Cut(source, "://")
	if !remote || strings.EqualFold(scheme, "s3") {
		return source
	}
	rest, _, _ = strings.Cut(rest, "?")
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndexByte(host, '@')+1:]
}

var dataExtensions = []string{"", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".pb", ".binpb", ".proto", ".protobuf", ".bin", ".otlp"}

// isData tells by its name whether a file found in a folder is meant to be loaded.
func isData(name string) bool {
	name = strings.ToLower(path.Base(filepath.ToSlash(name)))
	for _, compressed := range []string{".gz", ".gzip", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, compressed)
	}
	return !strings.HasPrefix(name, ".") && !slices.Contains([]string{"_success", "readme", "license"}, name) && slices.Contains(dataExtensions, path.Ext(name))
}

func (l *Loader) files(source string, yield func(object) bool) error {
	roots := []string{source}
	if _, err := os.Stat(source); err != nil {
		roots, _ = filepath.Glob(source)
		if roots == nil { // for shells that leave a pattern as it is
			return errors.Unwrap(err)
		}
	}
	found := false
	for _, root := range roots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			found = true
			if !yield(localFile(root)) {
				return nil
			}
			continue
		}
		stopped := false
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error { // errors go to yield
			switch file := filepath.Join(root, name); {
			case err != nil:
				found = true
				stopped = !yield(broken(file, err))
			case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			case entry.IsDir():
			case isData(name):
				found = true
				stopped = !yield(localFile(file))
			default:
				l.summary.Ignored++
			}
			if stopped {
				return fs.SkipAll
			}
			return nil
		})
		if stopped {
			return nil
		}
	}
	if !found {
		return errors.New("the folder has no JSON, JSONL, CSV, Parquet or protobuf file")
	}
	return nil
}

func localFile(name string) object {
	return object{name: name, open: func(context.Context) (io.ReadCloser, error) {
		file, err := os.Open(name)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		return file, nil
	}}
}
