package ingest

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/trace/rawjson"
)

// OTLP's messages are read where they lie, a span at a time. The Collector's
// decoder builds a whole request first, which can take a hundred times its size.

var errNotTraces = errors.New("broken OTLP protobuf, or not traces")

// tag is a field's number and wire type, as in opentelemetry/proto/trace/v1 and common/v1.
type tag uint64

const (
	varint  = tag(protowire.VarintType)
	fixed64 = tag(protowire.Fixed64Type)
	sized   = tag(protowire.BytesType)

	requestResources  = 1<<3 | sized
	resourceItself    = 1<<3 | sized
	scopes            = 2<<3 | sized
	resourceAttribute = 1<<3 | sized
	scopeSpan         = 2<<3 | sized
	spanTraceID       = 1<<3 | sized
	spanOwnID         = 2<<3 | sized
	spanParentID      = 4<<3 | sized
	spanName          = 5<<3 | sized
	spanStart         = 7<<3 | fixed64
	spanEnd           = 8<<3 | fixed64
	spanAttribute     = 9<<3 | sized
	spanEvent         = 11<<3 | sized
	spanStatus        = 15<<3 | sized
	statusText        = 2<<3 | sized
	statusCode        = 3<<3 | varint
	eventName         = 2<<3 | sized
	eventValue        = 3<<3 | sized
	pairKey           = 1<<3 | sized
	pairValue         = 2<<3 | sized
	listEntry         = 1<<3 | sized
	textValue         = 1<<3 | sized
	boolValue         = 2<<3 | varint
	intValue          = 3<<3 | varint
	doubleValue       = 4<<3 | fixed64
	arrayValue        = 5<<3 | sized
	objectValue       = 6<<3 | sized
	bytesValue        = 7<<3 | sized
)

// message is an encoded message, or any other field that has a size.
type message []byte

type wireField struct {
	tag     tag
	content message
	number  uint64
}

func (m message) each(use func(wireField) error) error {
	for fields := 1; len(m) > 0; fields++ {
		if fields > rows.MaxEntries {
			return rows.ErrTooWide
		}
		number, kind, size := protowire.ConsumeTag(m)
		if size < 0 {
			return errNotTraces
		}
		field := wireField{tag: tag(protowire.EncodeTag(number, kind))}
		m = m[size:]
		switch kind {
		case protowire.BytesType:
			field.content, size = protowire.ConsumeBytes(m)
		case protowire.VarintType:
			field.number, size = protowire.ConsumeVarint(m)
		case protowire.Fixed64Type:
			field.number, size = protowire.ConsumeFixed64(m)
		default:
			size = protowire.ConsumeFieldValue(number, kind, m)
		}
		if size < 0 {
			return errNotTraces
		}
		if err := use(field); err != nil {
			return err
		}
		m = m[size:]
	}
	return nil
}

// all calls use with each message at a path of fields.
func (m message) all(use func(message) error, path ...tag) error {
	if len(path) == 0 {
		return use(m)
	}
	return m.each(func(field wireField) error {
		if field.tag != path[0] {
			return nil
		}
		return field.content.all(use, path[1:]...)
	})
}

func (d *decoder) request(encoded message) error {
	return encoded.all(func(resource message) error {
		around := &surround{resource: new(rawjson.Object)}
		if err := resource.all(func(pair message) error { return addPair(around.resource, pair, 1) }, resourceItself, resourceAttribute); err != nil {
			return err
		}
		return resource.all(func(span message) error {
			err := d.protobufSpan(span, around)
			if errors.Is(err, errNotTraces) {
				return err
			}
			return d.rejecting(err)
		}, scopes, scopeSpan)
	}, requestResources)
}

// protobufSpan spells a span as the JSON encoding does, so that one reader serves both.
func (d *decoder) protobufSpan(span message, around *surround) error {
	var object, attributes, status rawjson.Object
	var events []rawjson.Value
	addID := func(key string, id message, size int) error {
		if len(id) != size && len(id) != 0 { // a log or a metric has something else here
			return errNotTraces
		}
		object.Add(key, rawjson.Quote(hex.EncodeToString(id)))
		return nil
	}
	err := span.each(func(field wireField) error {
		switch field.tag {
		case spanTraceID:
			return addID("traceId", field.content, 16)
		case spanOwnID:
			return addID("spanId", field.content, 8)
		case spanParentID:
			return addID("parentSpanId", field.content, 8)
		case spanName:
			object.Add("name", rawjson.QuoteBytes(field.content))
		case spanStart:
			object.Add("startTimeUnixNano", field.digits())
		case spanEnd:
			object.Add("endTimeUnixNano", field.digits())
		case spanAttribute:
			return addPair(&attributes, field.content, 1)
		case spanEvent:
			event, err := protobufEvent(field.content)
			events = append(events, event)
			return err
		case spanStatus:
			return field.content.each(func(field wireField) error {
				switch field.tag {
				case statusCode:
					status.Add("code", field.digits())
				case statusText:
					status.Add("message", rawjson.QuoteBytes(field.content))
				}
				return nil
			})
		default:
			if field.tag>>3 <= 2 {
				return errNotTraces
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	object.Add("spanId", `""`) // protobuf leaves out what is empty
	object.Add("startTimeUnixNano", "0")
	object.Add("status", status.Value())
	object.Add("attributes", attributes.Value())
	if events != nil {
		object.Add("events", rawjson.Array(events))
	}
	c := d.columns(rows.FromMembers(object.Members))
	defer c.release()
	return d.span(c, around)
}

func (f wireField) digits() rawjson.Value { return rawjson.Value(strconv.FormatUint(f.number, 10)) }

func protobufEvent(event message) (rawjson.Value, error) {
	name := rawjson.Quote("")
	attributes := new(rawjson.Object)
	err := event.each(func(field wireField) error {
		switch field.tag {
		case eventName:
			name = rawjson.QuoteBytes(field.content)
		case eventValue:
			return addPair(attributes, field.content, 1)
		}
		return nil
	})
	return eventOf(name, attributes), err
}

func addPair(to *rawjson.Object, pair message, depth int) error {
	var key string
	var value rawjson.Value
	err := pair.each(func(field wireField) (err error) {
		switch field.tag {
		case pairKey:
			key = strings.ToValidUTF8(string(field.content), "\uFFFD")
		case pairValue:
			value, err = protobufValue(field.content, depth)
		}
		return err
	})
	to.Add(key, value)
	return err
}

func protobufValue(wrapped message, depth int) (value rawjson.Value, err error) {
	if depth > MaxDepth {
		return "", errTooDeep
	}
	err = wrapped.each(func(field wireField) (err error) {
		switch field.tag {
		case textValue:
			value = rawjson.QuoteBytes(field.content)
		case boolValue:
			value = rawjson.Value(strconv.FormatBool(field.number != 0))
		case intValue:
			value = rawjson.Value(strconv.FormatInt(int64(field.number), 10))
		case doubleValue:
			value = spellDouble(math.Float64frombits(field.number))
		case bytesValue:
			value = rawjson.Quote(base64.StdEncoding.EncodeToString(field.content))
		case arrayValue:
			var values []rawjson.Value
			err = field.content.all(func(entry message) error {
				element, err := protobufValue(entry, depth+1)
				values = append(values, element)
				return err
			}, listEntry)
			value = rawjson.Array(values)
		case objectValue:
			var object rawjson.Object
			err = field.content.all(func(pair message) error { return addPair(&object, pair, depth+1) }, listEntry)
			value = object.Value()
		}
		return err
	})
	return value, err
}

func spellDouble(number float64) rawjson.Value {
	spelled, err := json.Marshal(number)
	switch {
	case err == nil:
		return rawjson.Value(spelled)
	case number > 0:
		return `"Infinity"`
	case number < 0:
		return `"-Infinity"`
	}
	return `"NaN"`
}
