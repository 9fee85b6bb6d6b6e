package main

import (
	"context"
	"fmt"
	"log"

	"example.com/user/greet"
	"github.com/cachegen/cachegen/runtime/cache"
)

type counter struct{ calls int }

func (c *counter) Greet(_ context.Context, name string) (string, error) {
	c.calls++
	return fmt.Sprint("hello ", name, " ", c.calls), nil
}

func main() {
	m, err := cache.New(cache.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	greeter, err := greet.NewCachedGreeter(&counter{}, m)
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"Ada", "Ada", "Grace"} {
		fmt.Println(greeter.Greet(context.Background(), name))
	}
}
