package rawjson

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func rebuilt(v Value) any {
	switch {
	case v == "":
		return nil
	case v.IsObject():
		object := map[string]any{}
		for key, member := range v.Members() {
			object[key] = rebuilt(member)
		}
		return object
	case v.IsArray():
		array := []any{}
		for element := range v.Elements() {
			array = append(array, rebuilt(element))
		}
		return array
	case v.IsString():
		return v.Text()
	case v == "true" || v == "false":
		return v == "true"
	}
	return json.Number(v)
}

// FuzzParse holds every part of a value to what encoding/json reads.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a\"":[1, -2.5e3 ,null,{}],"b\\":"x\\\"y\\\\", "":{"c":[[]],"d":"}]"}}`, ` [ true , "\u00e9\ud83d\ude42\n" ] `,
		`123456789012345678901234567890`, `"\ud83d cut \u0000 \\u0000"`, `{"a":1,}`, `{"a":1} x`, `"`, ``,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value := Parse(text)
		if valid := json.Valid([]byte(text)) && strings.TrimSpace(text) != "null"; valid != (value != "") {
			t.Fatalf("Parse(%q) = %q", text, value)
		}
		if value == "" || !utf8.ValidString(text) {
			return
		}
		var want any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || !reflect.DeepEqual(rebuilt(value), want) {
			t.Fatalf("read %q as %#v, want %#v (%v)", text, rebuilt(value), want, err)
		}
		if Parse(string(value.Storable())) == "" || Parse(string(value.Object().Value())) == "" {
			t.Fatalf("%q was rewritten as broken JSON", text)
		}
	})
}

func TestStorableReplacesOnlyWhatIsRefused(t *testing.T) {
	t.Parallel()
	const given, want = `"\u0000 \\u0000 \\\u0000 \ud83d\ude42 \uD83D \ude42"`, `"\ufffd \\u0000 \\\ufffd \ud83d\ude42 \ufffd \ufffd"`
	if got := Value(given).Storable(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALargeObjectFindsEachKey(t *testing.T) {
	t.Parallel()
	var object Object
	for i := range 3 * indexFrom {
		key := strings.Repeat("k", i)
		object.Add(key, Quote(key))
		object.Add(key, "0")
	}
	for i := range 3 * indexFrom {
		if key := strings.Repeat("k", i); object.Get(key).Text() != key {
			t.Fatalf("key %d has %s", i, object.Get(key))
		}
	}
}

func TestWidthCountsEachObjectAndListByItself(t *testing.T) {
	t.Parallel()
	for text, want := range map[Value]bool{
		`[1,2,3]`: false, `[1,2,3,4]`: true, `{"a":[[1,2,3],[4,5,6]],"b":",,,,\",,"}`: false, `[{"a":1,"b":2,"c":3,"d":4}]`: true,
	} {
		if text.WiderThan(3) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}
