// Drill puts two instances of the shop under load, with the cache off and on and through an outage
// of Redis. It exits 1 if a request failed, a read was stale or an item was oversold.
//
// With -tour it judges nothing, and keeps one instance under light traffic for you to look at.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	actAsInstance()

	var p plan
	flag.DurationVar(&p.phase, "phase", 5*time.Second, "how long each of the four phases lasts")
	flag.IntVar(&p.shoppers, "shoppers", 16, "how many requests are in flight")
	flag.DurationVar(&p.grace, "grace", time.Second, "how long a price changed by SQL may take to show")
	flag.DurationVar(&p.redisTimeout, "redis-timeout", time.Second, "the instances' limit on one Redis call")
	touring := flag.Bool("tour", false, "run no drill: keep one instance under light traffic until Ctrl-C")
	flag.Parse()
	if *touring && flag.NFlag() > 1 {
		fmt.Fprintln(os.Stderr, "drill: -tour takes no other flag")
		os.Exit(2)
	}
	if p.phase <= 0 || p.phase > time.Minute || p.shoppers < 1 || p.shoppers > 1000 {
		fmt.Fprintln(os.Stderr, "drill: give a -phase of up to 1m, and 1 to 1000 -shoppers")
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *touring {
		err = tour(ctx, os.Stdout)
	} else {
		err = drill(ctx, p)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "drill:", err)
		os.Exit(1)
	}
}

func drill(ctx context.Context, p plan) error {
	result, err := p.run(ctx)
	if err != nil {
		return err
	}
	result.print(os.Stdout, p)
	return result.verdict()
}
