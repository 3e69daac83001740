package judge

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
)

// Schema is the shape of a reply. It can say only what every provider's strict
// mode takes: each property is required, and no other is allowed.
type Schema struct {
	Type        string // object array string integer number boolean
	Description string
	Properties  []Property
	Items       *Schema
	Enum        []string
	Min, Max    *float64
	Nullable    bool

	once               sync.Once
	bounded, unbounded json.RawMessage
}

// Property is one key of an object. Models write keys in the order given.
type Property struct {
	Name   string
	Schema *Schema
}

// Object is an object with the given keys.
func Object(properties ...Property) *Schema { return &Schema{Type: "object", Properties: properties} }

// Key is one key of an Object.
func Key(name string, schema *Schema) Property { return Property{name, schema} }

// Text is a string, or one of the given strings.
func Text(oneOf ...string) *Schema { return &Schema{Type: "string", Enum: oneOf} }

// List is an array.
func List(of *Schema) *Schema { return &Schema{Type: "array", Items: of} }

// JSON writes the schema as JSON Schema.
func (s *Schema) JSON() json.RawMessage {
	s.once.Do(func() { s.bounded, s.unbounded = s.encode(true), s.encode(false) })
	return s.bounded
}

// WithoutBounds is JSON for providers that refuse minimum and maximum. A short
// range of integers becomes an enum.
func (s *Schema) WithoutBounds() json.RawMessage {
	s.JSON()
	return s.unbounded
}

const longestEnum = 21

func (s *Schema) encode(bounds bool) json.RawMessage {
	var out struct {
		Type        json.RawMessage   `json:"type"`
		Description string            `json:"description,omitempty"`
		Enum        []json.RawMessage `json:"enum,omitempty"`
		Min         *float64          `json:"minimum,omitempty"`
		Max         *float64          `json:"maximum,omitempty"`
		Items       json.RawMessage   `json:"items,omitempty"`
		Properties  json.RawMessage   `json:"properties,omitempty"`
		Required    []string          `json:"required,omitempty"`
		Others      *bool             `json:"additionalProperties,omitempty"`
	}
	out.Type = toJSON(s.Type)
	out.Description = s.Description
	for _, choice := range s.Enum {
		out.Enum = append(out.Enum, toJSON(choice))
	}
	if bounds {
		out.Min = s.Min
		out.Max = s.Max
	} else if s.Type == "integer" && !s.Nullable && s.Min != nil && s.Max != nil && *s.Max-*s.Min < longestEnum {
		for level := *s.Min; level <= *s.Max; level++ {
			out.Enum = append(out.Enum, toJSON(level))
		}
	}
	if s.Nullable {
		out.Type = toJSON([]string{s.Type, "null"})
	}
	if s.Items != nil {
		out.Items = s.Items.encode(bounds)
	}
	if s.Type == "object" {
		var members []string
		for _, property := range s.Properties {
			out.Required = append(out.Required, property.Name)
			members = append(members, string(toJSON(property.Name))+":"+string(property.Schema.encode(bounds)))
		}
		out.Properties = json.RawMessage("{" + strings.Join(members, ",") + "}")
		out.Others = new(false)
	}
	return toJSON(out)
}

// Property finds a key of an object, or returns nil.
func (s *Schema) Property(name string) *Schema {
	if i := slices.IndexFunc(s.Properties, func(p Property) bool { return p.Name == name }); i >= 0 {
		return s.Properties[i].Schema
	}
	return nil
}

// toJSON encodes a value that cannot fail to encode, leaving < and > readable.
func toJSON[T any](value T) json.RawMessage {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return json.RawMessage(strings.TrimSuffix(out.String(), "\n"))
}
