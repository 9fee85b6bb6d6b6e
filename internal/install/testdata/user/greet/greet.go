// Package greet does not import the runtime, so that generating for it need not compile that.
package greet

import "context"

//go:generate go tool cachegen

type Greeter interface {
	//cache:cacheable name=greetings
	Greet(ctx context.Context, name string) (string, error)
}
