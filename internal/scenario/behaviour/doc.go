// Package behaviour tests what each directive does, through generated code, in the process and on
// a real Redis. Its interfaces are the fixtures of those tests.
package behaviour

//go:generate go tool cachegen . ./elsewhere
