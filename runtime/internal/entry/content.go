package entry

// Content is what a load returned: encoded, as a Go value under immutable, or both.
type Content struct {
	Kind    Kind
	Payload string
	Object  any
}

// Null reports whether the content says that there is none.
func (c *Content) Null() bool { return c.Kind != Value }
