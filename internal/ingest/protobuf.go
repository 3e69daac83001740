package ingest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/assay/assay/internal/ingest/rows"
)

// sniffed is how much of a file tells protobuf from text.
const sniffed = 4096

// resourceTag starts each resource of an OTLP request. It is also a newline.
const resourceTag = 0x0a

func isProtobuf(head []byte) bool {
	return len(head) > 0 && head[0] == resourceTag && slices.ContainsFunc(head, func(c byte) bool { return c < '\t' || c > '\r' && c < ' ' })
}

// isFramed tells whether batches each follow their length, as the Collector's
// file exporter writes protobuf and compressed JSON.
func isFramed(head []byte) bool {
	return len(head) > 8 && head[0] < '\t' && (head[4] == resourceTag || head[4] == '{' || string(head[4:8]) == rows.ZstdMagic)
}

func (d *decoder) frames(ctx context.Context, stream *rows.Stream) error {
	for offset := int64(0); ; {
		var size uint32
		err := binary.Read(stream, binary.BigEndian, &size)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = d.frame(ctx, stream, uint64(size))
		}
		if err != nil {
			return fmt.Errorf("the batch at byte %d: %w", offset, rows.ReadError(err))
		}
		offset += 4 + int64(size)
	}
}

func (d *decoder) frame(ctx context.Context, stream *rows.Stream, size uint64) error {
	content, err := readRecord(stream, nil, size)
	if err != nil {
		return err
	}
	batch, err := rows.Open(bytes.NewReader(content))
	if err != nil {
		return err
	}
	defer batch.Close()
	if batch.Starts("{") {
		return d.rows(ctx, batch)
	}
	return d.protobuf(ctx, batch)
}

// readRecord grows with what it reads, and not by what a broken length claims.
func readRecord(source io.Reader, prefix []byte, size uint64) ([]byte, error) {
	if size > rows.MaxRecord {
		return nil, rows.ErrTooLong
	}
	record := bytes.NewBuffer(slices.Grow(prefix, int(min(size, 4<<20))+bytes.MinRead))
	if _, err := io.CopyN(record, source, int64(size)); err != nil {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return nil, err
	}
	return record.Bytes(), nil
}

// protobuf reads a request a resource at a time, so that requests may follow one another.
func (d *decoder) protobuf(ctx context.Context, stream *rows.Stream) error {
	for offset := 0; ctx.Err() == nil; {
		tag, err := stream.ReadByte()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var size uint64
		var record []byte
		if err == nil && tag != resourceTag {
			err = errors.New("this is not OTLP protobuf")
		}
		if err == nil {
			size, err = binary.ReadUvarint(stream)
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
		}
		if err == nil {
			record, err = readRecord(stream, binary.AppendUvarint([]byte{tag}, size), size)
		}
		if err == nil {
			err = d.request(record)
		}
		if err != nil {
			return fmt.Errorf("byte %d: %w", offset, rows.ReadError(err))
		}
		offset += len(record)
	}
	return ctx.Err()
}
